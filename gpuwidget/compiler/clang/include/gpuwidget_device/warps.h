// Barriers, votes, shuffles and reductions. Clang itself has __syncthreads().
#pragma once

__GW_DEVICE int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
__GW_DEVICE int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
__GW_DEVICE int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
__GW_DEVICE void __barrier_sync(unsigned barrier) { __nvvm_barrier_sync(barrier); }
__GW_DEVICE void __barrier_sync_count(unsigned barrier, unsigned threads) {
  __nvvm_barrier_sync_cnt(barrier, threads);
}
__GW_DEVICE void __syncwarp(unsigned mask = 0xFFFFFFFF) { __nvvm_bar_warp_sync(mask); }

__GW_DEVICE unsigned __activemask() { return __nvvm_activemask(); }
__GW_DEVICE int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
__GW_DEVICE int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
__GW_DEVICE int __uni_sync(unsigned mask, int vote) { return __nvvm_vote_uni_sync(mask, vote); }
__GW_DEVICE unsigned __ballot_sync(unsigned mask, int vote) {
  return __nvvm_vote_ballot_sync(mask, vote);
}

// The instruction's last operand holds the lanes outside a segment, and where a source is clamped.
#define __GW_SHUFFLE(name, mode, Lane, clamp)                                                 \
  __GW_DEVICE int name(unsigned mask, int x, Lane lane, int width = 32) {                     \
    return __nvvm_shfl_sync_##mode##_i32(mask, x, lane, (32 - width) << 8 | clamp);           \
  }                                                                                           \
  __GW_DEVICE long long name(unsigned mask, long long x, Lane lane, int width = 32) {         \
    const unsigned low = name(mask, (int)x, lane, width);                                     \
    return (unsigned long long)name(mask, (int)(x >> 32), lane, width) << 32 | low;           \
  }                                                                                           \
  __GW_SHUFFLE_AS(name, Lane, unsigned, int)                                                  \
  __GW_SHUFFLE_AS(name, Lane, float, int)                                                     \
  __GW_SHUFFLE_AS(name, Lane, long, __gw::LongBits)                                           \
  __GW_SHUFFLE_AS(name, Lane, unsigned long, __gw::LongBits)                                  \
  __GW_SHUFFLE_AS(name, Lane, unsigned long long, long long)                                  \
  __GW_SHUFFLE_AS(name, Lane, double, long long)
#define __GW_SHUFFLE_AS(name, Lane, T, Bits)                                                  \
  __GW_DEVICE T name(unsigned mask, T x, Lane lane, int width = 32) {                         \
    return __builtin_bit_cast(T, name(mask, __builtin_bit_cast(Bits, x), lane, width));       \
  }

namespace __gw {
typedef choose<sizeof(long) == sizeof(int), int, long long>::type LongBits;
}
__GW_SHUFFLE(__shfl_sync, idx, int, 31)
__GW_SHUFFLE(__shfl_up_sync, up, unsigned, 0)
__GW_SHUFFLE(__shfl_down_sync, down, unsigned, 31)
__GW_SHUFFLE(__shfl_xor_sync, bfly, int, 31)

#define __GW_MATCH(T, Bits)                                                                   \
  __GW_DEVICE unsigned __match_any_sync(unsigned mask, T x) {                                 \
    const Bits bits = __builtin_bit_cast(Bits, x);                                            \
    if constexpr (sizeof(T) == 4) return __nvvm_match_any_sync_i32(mask, bits);               \
    else return __nvvm_match_any_sync_i64(mask, bits);                                        \
  }                                                                                           \
  __GW_DEVICE unsigned __match_all_sync(unsigned mask, T x, int* agree) {                     \
    const Bits bits = __builtin_bit_cast(Bits, x);                                            \
    if constexpr (sizeof(T) == 4) return __nvvm_match_all_sync_i32p(mask, bits, agree);       \
    else return __nvvm_match_all_sync_i64p(mask, bits, agree);                                \
  }
__GW_MATCH(int, int) __GW_MATCH(unsigned, int) __GW_MATCH(float, int)
__GW_MATCH(long, __gw::LongBits) __GW_MATCH(unsigned long, __gw::LongBits)
__GW_MATCH(long long, long long) __GW_MATCH(unsigned long long, long long)
__GW_MATCH(double, long long)

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define __GW_REDUCE(name, T, operation) \
  __GW_DEVICE T __reduce_##name##_sync(unsigned mask, T x) { return __nvvm_redux_sync_##operation(x, mask); }
__GW_REDUCE(add, int, add) __GW_REDUCE(min, int, min) __GW_REDUCE(max, int, max)
__GW_REDUCE(add, unsigned, add) __GW_REDUCE(min, unsigned, umin) __GW_REDUCE(max, unsigned, umax)
__GW_REDUCE(and, unsigned, and) __GW_REDUCE(or, unsigned, or) __GW_REDUCE(xor, unsigned, xor)
#endif
