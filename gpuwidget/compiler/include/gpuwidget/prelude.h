// What nvcc gives every file by way of the host's C headers, and NVRTC does not.
#pragma once

// libcu++, and code written for NVRTC, define some of these macros again.
#pragma nv_diag_suppress 47

// NVRTC names anonymous namespaces after the first function that has external linkage. With none it
// takes the process's number, and builds from different processes would not agree.
extern "C" __device__ void __gpuwidget_module() {}

typedef unsigned int uint;
typedef unsigned short ushort;

#define INFINITY (__builtin_bit_cast(float, 0x7F800000))
#define NAN (__builtin_bit_cast(float, 0x7FC00000))
#define HUGE_VALF INFINITY
#define HUGE_VAL (double(INFINITY))

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7FFF
#define USHRT_MAX 0xFFFF
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7FFFFFFF
#define UINT_MAX 0xFFFFFFFF
#define LLONG_MIN (-LLONG_MAX - 1LL)
#define LLONG_MAX 0x7FFFFFFFFFFFFFFFLL
#define ULLONG_MAX 0xFFFFFFFFFFFFFFFFULL

// NVRTC 13.5 fails on its own dot products in a debug build, which every module needs. One overload
// must not call another, which NVRTC 12.6 fails on.
#if defined(__CUDACC_DEBUG__) && __CUDA_ARCH__ >= 610
#define __GW_DOT(name, instruction, T, Left, Right)                                 \
  inline __device__ T __gpuwidget_##name(Left a, Right b, T c) {                    \
    asm(instruction " %0, %1, %2, %0;" : "+r"(c) : "r"(*(T*)&a), "r"(*(T*)&b));     \
    return c;                                                                       \
  }
#define __GW_DOTS(name, instruction, Left)                                          \
  __GW_DOT(name, instruction ".s32.s32", int, int, int)                             \
  __GW_DOT(name, instruction ".u32.u32", unsigned, unsigned, unsigned)              \
  __GW_DOT(name, instruction ".s32.s32", int, Left, char4)                          \
  __GW_DOT(name, instruction ".u32.u32", unsigned, u##Left, uchar4)
__GW_DOTS(dp4a, "dp4a", char4)
__GW_DOTS(dp2a_lo, "dp2a.lo", short2)
__GW_DOTS(dp2a_hi, "dp2a.hi", short2)
#define __dp4a __gpuwidget_dp4a
#define __dp2a_lo __gpuwidget_dp2a_lo
#define __dp2a_hi __gpuwidget_dp2a_hi
#endif
