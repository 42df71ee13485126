// What older courses use and CUDA has removed, in terms of what replaced it. A program is built
// with this header only after it has failed to build without.
#pragma once
#ifdef __cplusplus
#include <cuda_runtime.h>

#ifdef __CUDACC__
// The old names are renamed, not replaced, so that headers and programs can still overload them.
#define GPUWIDGET_SHUFFLE(name)                                                      \
  template <class T> __device__ T gpuwidget##name(T value, int lane, int width = 32) { \
    return name##_sync(__activemask(), value, lane, width);                          \
  }
GPUWIDGET_SHUFFLE(__shfl)
GPUWIDGET_SHUFFLE(__shfl_up)
GPUWIDGET_SHUFFLE(__shfl_down)
GPUWIDGET_SHUFFLE(__shfl_xor)
inline __device__ unsigned gpuwidget__ballot(int is) { return __ballot_sync(__activemask(), is); }
inline __device__ int gpuwidget__any(int is) { return __any_sync(__activemask(), is); }
inline __device__ int gpuwidget__all(int is) { return __all_sync(__activemask(), is); }
#define __shfl gpuwidget__shfl
#define __shfl_up gpuwidget__shfl_up
#define __shfl_down gpuwidget__shfl_down
#define __shfl_xor gpuwidget__shfl_xor
#define __ballot gpuwidget__ballot
#define __any gpuwidget__any
// libc++ has declared a template of this name already, and its later headers use it.
#ifdef _LIBCPP_VERSION
#define __all(...) gpuwidget__all(__VA_ARGS__)
#else
#define __all gpuwidget__all
#endif
#endif

#if CUDART_VERSION >= 13000
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig

namespace cub {
struct Sum {
  template <class T> __host__ __device__ T operator()(T a, T b) const { return a + b; }
};
struct Min {
  template <class T> __host__ __device__ T operator()(T a, T b) const { return b < a ? b : a; }
};
struct Max {
  template <class T> __host__ __device__ T operator()(T a, T b) const { return b > a ? b : a; }
};
}  // namespace cub

namespace gpuwidget_removed {

inline cudaMemLocation location(int device) {
  cudaMemLocation location = {};
  location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device == cudaCpuDeviceId ? 0 : device;
  return location;
}

struct Properties : cudaDeviceProp {
  int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode;
  int maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
};

}  // namespace gpuwidget_removed

inline cudaError_t cudaGetDeviceProperties(gpuwidget_removed::Properties* p, int device) {
  cudaError_t status = cudaGetDeviceProperties(static_cast<cudaDeviceProp*>(p), device);
  if (status != cudaSuccess) return status;
  cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, device);
  cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, device);
  cudaDeviceGetAttribute(&p->deviceOverlap, cudaDevAttrGpuOverlap, device);
  cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
  cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, device);
  cudaDeviceGetAttribute(&p->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth, device);
  cudaDeviceGetAttribute(&p->singleToDoublePrecisionPerfRatio,
                         cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  p->cooperativeMultiDeviceLaunch = 0;
  return cudaSuccess;
}
// A macro, so that `struct cudaDeviceProp` still names a struct.
#define cudaDeviceProp gpuwidget_removed::Properties

inline cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device,
                                        cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(pointer, bytes, gpuwidget_removed::location(device), 0, stream);
}

inline cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice,
                                 int device) {
  return cudaMemAdvise(pointer, bytes, advice, gpuwidget_removed::location(device));
}

inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                            const cudaGraphNode_t* to, size_t count) {
  return cudaGraphAddDependencies(graph, from, to, 0, count);
}

inline cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                                     size_t* count) {
  return cudaGraphGetEdges(graph, from, to, 0, count);
}
#endif  // CUDART_VERSION
#endif  // __cplusplus
