// half and half2.
#pragma once
#pragma clang system_header

#define __GW_ONE __half
#define __GW_TWO __half2
#define __GW_NATIVE _Float16
#define __GW_UNROUNDED(x) x
#define __GW_NAME(before, after) before##half##after
#include "gpuwidget_device/small_float.h"

typedef __half half;
typedef __half2 half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;
__GW_BOTH __half2 __half2half2(__half x) { return {x, x}; }

__GW_ATOMIC_PACKED(__half, "f16", unsigned short, h)
__GW_ATOMIC_PACKED(__half2, "f16x2", unsigned, r)

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3C00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
