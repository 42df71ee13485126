// What Clang reads before each CUDA source of a program: what nvcc gives without an #include.
#pragma once
#pragma clang system_header

// The device's maths comes first, so that the library's `using ::sqrt` brings it into std too.
#define __GW_HAS_HOST_CODE
#include <gpuwidget_device/all.h>

#undef __managed__
#define __managed__ __attribute__((device, annotate("managed")))

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmath>
#include <cstdlib>
#include <new>

// nvcc gives the host these too. The newest C libraries declare some, which older ones lack.
#define __GW_FOR_HOST(name, value)                                           \
  extern "C" inline double name(double x) noexcept { return value; }         \
  extern "C" inline float name##f(float x) noexcept { return name(double(x)); }
__GW_FOR_HOST(rsqrt, 1 / sqrt(x))
__GW_FOR_HOST(rcbrt, 1 / cbrt(x))
__GW_FOR_HOST(normcdf, erfc(-x * M_SQRT1_2) / 2)

// Clang is always told that each thread has its own stream 0, for the name that <<<>>> then calls.
#ifndef __GW_PER_THREAD
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM
#endif
#include <cuda_runtime.h>

// A command may define it, as with -DT=float.
#pragma push_macro("T")
#undef T
#include <gpuwidget_device/launches.h>
#pragma pop_macro("T")

extern "C" {
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);

// Unlike cudaLaunchKernel, it keeps a failure until the program ends, to see whether that asks.
inline __attribute__((used, nodebug, visibility("hidden"))) cudaError_t cudaLaunchKernel_ptsz(
    const void* stub, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream) {
  return __cudaLaunchKernel(stub, grid, block, values, shared, stream);
}
}
