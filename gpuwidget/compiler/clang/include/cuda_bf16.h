// __nv_bfloat16 and __nv_bfloat162.
#pragma once
#pragma clang system_header

#include "cuda_fp16.h"

namespace __gw {
// Clang converts an integer by way of float, and so rounds twice. The last bit that a float keeps
// is made to stand for all those below it.
template <class T> __GW_BOTH auto unrounded(T x) {
  if constexpr (__is_floating_point(T)) return x;
  else {
    const unsigned long long size = x < 0 ? 0ull - x : x;
    const unsigned long long lost = (1ull << max(40 - __builtin_clzg(size, 64), 0)) - 1;
    const float kept = (size | ((size & lost) + lost)) & ~lost;
    return x < 0 ? -kept : kept;
  }
}
}

#define __GW_ONE __nv_bfloat16
#define __GW_TWO __nv_bfloat162
#define __GW_NATIVE __bf16
#define __GW_UNROUNDED(x) __gw::unrounded(x)
#define __GW_NAME(before, after) before##bfloat16##after
#include "gpuwidget_device/small_float.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
__GW_BOTH __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 x) { return {x, x}; }

#if __CUDA_ARCH__ >= 900
__GW_ATOMIC_PACKED(__nv_bfloat16, "bf16", unsigned short, h)
__GW_ATOMIC_PACKED(__nv_bfloat162, "bf16x2", unsigned, r)
#else
#define __GW_ATOMIC_BY_SWAPS(T, Bits)                                                     \
  __GW_DEVICE T atomicAdd(T* at, T value) {                                               \
    for (Bits expected = 0;;) {                                                           \
      const T old = __builtin_bit_cast(T, expected);                                      \
      const Bits found = atomicCAS((Bits*)at, expected, __builtin_bit_cast(Bits, old + value)); \
      if (found == expected) return old;                                                  \
      expected = found;                                                                   \
    }                                                                                     \
  }
__GW_ATOMIC_BY_SWAPS(__nv_bfloat16, unsigned short)
__GW_ATOMIC_BY_SWAPS(__nv_bfloat162, unsigned)
#endif

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3F80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
