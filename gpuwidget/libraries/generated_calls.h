// The calls that only a compiler's generated code makes, with the parameters that matter here.
void** CUDARTAPI __cudaRegisterFatBinary(void* wrapper);
int CUDARTAPI __cudaRegisterFunction(void** binary, const char* stub, char* symbol);
int CUDARTAPI __cudaRegisterVar(void** binary, char* shadow, char* symbol);
int CUDARTAPI __cudaRegisterManagedVar(void** binary, void** shadow, char* symbol);
int CUDARTAPI __cudaRegisterFatBinaryEnd();
int CUDARTAPI __cudaUnregisterFatBinary(void** binary);
int CUDARTAPI __cudaInitModule();
unsigned CUDARTAPI __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, cudaStream_t);
cudaError_t CUDARTAPI __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* bytes, void* stream);
cudaError_t CUDARTAPI __cudaGetKernel(void** kernel, const void* stub);
cudaError_t CUDARTAPI __cudaLaunchKernel(void* kernel, dim3, dim3, void**, size_t, cudaStream_t);
