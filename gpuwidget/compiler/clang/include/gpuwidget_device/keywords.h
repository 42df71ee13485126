// CUDA's keywords, as Clang's attributes.
#pragma once

#define __CUDACC__ 1
// The release whose language these headers follow.
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __CUDACC_VER_BUILD__ 0

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
// Clang has managed variables only for HIP.
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__ __inline__
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

// Without debug information of its own, inlined code belongs to the line that called it.
#define __GW_INLINE inline __attribute__((always_inline, nodebug))
#define __GW_DEVICE __device__ __GW_INLINE
#define __GW_BOTH __host__ __device__ __GW_INLINE
// A debug build calls these, so the inspector can tell which of them made a NaN.
#define __GW_MATHS __device__ inline __attribute__((nodebug))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#ifndef NULL
#define NULL __null
#endif
