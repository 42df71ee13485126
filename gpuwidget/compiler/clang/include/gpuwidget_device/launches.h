// The runtime API that a kernel has, with which it launches kernels. It needs -rdc=true.
#pragma once

#ifndef __GW_HAS_HOST_CODE
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorLaunchPendingCountExceeded = 69,
  cudaErrorUnknown = 999
} cudaError_t;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaDeviceAttr { cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrWarpSize = 10 };
// Only the host may call these, which is what Clang then says.
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaThreadSynchronize();
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventDisableTiming 2
#define cudaStreamPerThread ((cudaStream_t)2)
#endif
#define cudaStreamTailLaunch ((cudaStream_t)3)
#define cudaStreamFireAndForget ((cudaStream_t)4)

// Clang's code for <<<...>>> looks the first two up by name. The symbols are those of CUDA 12's
// device runtime.
#define __GW_RUNTIME(R, name, ...) __device__ R cuda##name(__VA_ARGS__) asm("__cudaCDP2" #name);
__GW_RUNTIME(void*, GetParameterBuffer, size_t alignment, size_t bytes)
__GW_RUNTIME(cudaError_t, LaunchDevice, void* kernel, void* buffer, dim3 grid, dim3 block,
             unsigned shared_bytes = 0, cudaStream_t = 0)
__GW_RUNTIME(cudaError_t, GetLastError)
__GW_RUNTIME(cudaError_t, PeekAtLastError)
__GW_RUNTIME(const char*, GetErrorString, cudaError_t)
__GW_RUNTIME(const char*, GetErrorName, cudaError_t)
__GW_RUNTIME(cudaError_t, GetDevice, int*)
__GW_RUNTIME(cudaError_t, GetDeviceCount, int*)
__GW_RUNTIME(cudaError_t, DeviceGetAttribute, int*, cudaDeviceAttr, int device)
__GW_RUNTIME(cudaError_t, StreamCreateWithFlags, cudaStream_t*, unsigned flags)
__GW_RUNTIME(cudaError_t, StreamDestroy, cudaStream_t)
__GW_RUNTIME(cudaError_t, StreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned flags)
__GW_RUNTIME(cudaError_t, EventCreateWithFlags, cudaEvent_t*, unsigned flags)
__GW_RUNTIME(cudaError_t, EventRecord, cudaEvent_t, cudaStream_t = 0)
__GW_RUNTIME(cudaError_t, EventDestroy, cudaEvent_t)
__GW_RUNTIME(cudaError_t, Malloc, void**, size_t bytes)
__GW_RUNTIME(cudaError_t, Free, void*)
__GW_RUNTIME(cudaError_t, MemsetAsync, void*, int byte, size_t bytes, cudaStream_t = 0)
__GW_RUNTIME(cudaError_t, MemcpyAsync, void*, const void*, size_t bytes, cudaMemcpyKind,
             cudaStream_t = 0)
__GW_RUNTIME(cudaError_t, Memset2DAsync, void*, size_t pitch, int byte, size_t width, size_t height,
             cudaStream_t = 0)
__GW_RUNTIME(cudaError_t, Memcpy2DAsync, void*, size_t to_pitch, const void*, size_t from_pitch,
             size_t width, size_t height, cudaMemcpyKind, cudaStream_t = 0)
template <class T> __GW_DEVICE cudaError_t cudaMalloc(T** pointer, size_t bytes, int = 0) {
  return cudaMalloc((void**)pointer, bytes);
}
