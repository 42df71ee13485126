// Shows NVRTC the headers as a host's compiler sees them. api.py fills in the members.

#undef __CUDACC_RTC__
#undef __CUDACC__
#undef __CUDA_ARCH__
#undef __BUILTIN_TYPES_H__
#undef __CUDA_RUNTIME_API_H__
#undef __DEVICE_TYPES_H__
#undef __DRIVER_TYPES_H__
#undef __SURFACE_TYPES_H__
#undef __TEXTURE_TYPES_H__
#undef __VECTOR_TYPES_H__
#undef CU_UUID_HAS_BEEN_DEFINED
#define __CUDA_DEVICE_RUNTIME_API_H__
#include <crt/host_defines.h>
#undef __host__
#define __host__

using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

// NVRTC has some of these types built in.
namespace api {
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

// The profiler's headers come in a package of their own.
CUresult CUDAAPI cuProfilerStart();
CUresult CUDAAPI cuProfilerStop();
typedef CUresult (CUDAAPI *PFN_cuProfilerStart_v4000)();
typedef CUresult (CUDAAPI *PFN_cuProfilerStop_v4000)();
cudaError_t CUDARTAPI cudaProfilerStart();
cudaError_t CUDARTAPI cudaProfilerStop();

GENERATED_CALLS

// NVML's header comes in a package of its own too. A call's later versions have the parameters of its first.
int CUDAAPI nvmlInit();
int CUDAAPI nvmlInitWithFlags();
int CUDAAPI nvmlShutdown();
const char* CUDAAPI nvmlErrorString(int status);
int CUDAAPI nvmlSystemGetDriverVersion(char* text, unsigned room);
int CUDAAPI nvmlSystemGetDriverBranch(void* versioned_text, unsigned room);
int CUDAAPI nvmlSystemGetNVMLVersion(char* text, unsigned room);
int CUDAAPI nvmlSystemGetCudaDriverVersion(int* version);
int CUDAAPI nvmlDeviceGetCount(unsigned* count);
int CUDAAPI nvmlDeviceGetHandleByIndex(unsigned index, void** device);
int CUDAAPI nvmlDeviceGetHandleByPciBusId(const char* bus, void** device);
int CUDAAPI nvmlDeviceGetHandleByUUID(const char* uuid, void** device);
int CUDAAPI nvmlDeviceGetIndex(void* device, unsigned* index);
int CUDAAPI nvmlDeviceGetName(void* device, char* text, unsigned room);
int CUDAAPI nvmlDeviceGetUUID(void* device, char* text, unsigned room);
int CUDAAPI nvmlDeviceGetCudaComputeCapability(void* device, int* major, int* minor);
int CUDAAPI nvmlDeviceGetArchitecture(void* device, unsigned* architecture);
int CUDAAPI nvmlDeviceGetPciInfo(void* device, void* pci);
int CUDAAPI nvmlDeviceGetMemoryInfo(void* device, void* memory);
int CUDAAPI nvmlDeviceGetComputeRunningProcesses(void* device, unsigned* count, void* processes);
}  // namespace api

struct Functions {
  MEMBERS
  char release[CUDART_VERSION];
};

__attribute__((device)) Functions functions = {};
