/* dim3, float4 and their like. A CUDA source has them already, and host code gets them here. */
#pragma once

#ifndef __CUDACC__
#include <stddef.h>

#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#ifdef __cplusplus
#define __GW_BOTH __forceinline__
#include <gpuwidget_device/vectors.h>
#else
typedef struct dim3 { unsigned x, y, z; } dim3;
typedef struct __align__(8) float2 { float x, y; } float2;
typedef struct __align__(16) float4 { float x, y, z, w; } float4;
typedef struct __align__(16) double2 { double x, y; } double2;
#endif
#endif
