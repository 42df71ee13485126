// Warp matrix functions, over Clang's built-ins for PTX's wmma instructions.
#pragma once
#pragma clang system_header

#include "cuda_bf16.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };

__GW_DEVICE float __float_to_tf32(float x) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return __uint_as_float(bits);
}

// Only the shapes and types that tensor cores have are defined.
template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment;

template <class T, int Count> struct __align__(4) __elements {
  typedef T element_type;
  typedef T storage_element_type;
  static constexpr int num_elements = Count, num_storage_elements = Count;
  T x[Count];
};

template <class T, int Count>
__GW_DEVICE void fill_fragment(__elements<T, Count>& tile, const __gw::given<T>& value) {
#pragma unroll
  for (int at = 0; at < Count; ++at) tile.x[at] = value;
}

#define __GW_IS_COLUMNS(Layout) __is_same(Layout, col_major)

// `Word` is what the built-in counts in, and `Stored` what the memory holds.
#define __GW_FACTOR(Use, m, n, k, T, Stored, count, Word, load)                               \
  template <> struct fragment<Use, m, n, k, T, row_major> : __elements<Stored, count> {};     \
  template <> struct fragment<Use, m, n, k, T, col_major> : __elements<Stored, count> {};     \
  template <class Layout>                                                                     \
  __GW_DEVICE void load_matrix_sync(                                                          \
      fragment<Use, m, n, k, T, Layout>& tile, const Stored* from, unsigned stride) {         \
    load((Word*)tile.x, (const Word*)from, stride, __GW_IS_COLUMNS(Layout));                  \
  }

#define __GW_SUMS(m, n, k, T, Word, load, store)                                              \
  template <> struct fragment<accumulator, m, n, k, T> : __elements<T, m * n / 32> {};        \
  __GW_DEVICE void load_matrix_sync(                                                          \
      fragment<accumulator, m, n, k, T>& tile, const T* from, unsigned stride, layout_t layout) { \
    if (layout == mem_row_major) load((Word*)tile.x, (const Word*)from, stride, 0);           \
    else load((Word*)tile.x, (const Word*)from, stride, 1);                                   \
  }                                                                                           \
  __GW_DEVICE void store_matrix_sync(                                                         \
      T* to, const fragment<accumulator, m, n, k, T>& tile, unsigned stride, layout_t layout) { \
    if (layout == mem_row_major) store((Word*)to, (Word*)tile.x, stride, 0);                  \
    else store((Word*)to, (Word*)tile.x, stride, 1);                                          \
  }

// `call` is given the arguments of a built-in, but for the last: whether to saturate.
#define __GW_PRODUCT(m, n, k, D, DWord, T, Word, C, CWord, call, multiply)                    \
  template <class A, class B>                                                                 \
  __GW_DEVICE void mma_sync(                                                                  \
      fragment<accumulator, m, n, k, D>& d, const fragment<matrix_a, m, n, k, T, A>& a,       \
      const fragment<matrix_b, m, n, k, T, B>& b, const fragment<accumulator, m, n, k, C>& c, \
      bool saturates = false) {                                                               \
    call(multiply, (DWord*)d.x, (const Word*)a.x, (const Word*)b.x, (const CWord*)c.x,        \
         2 * __GW_IS_COLUMNS(A) + __GW_IS_COLUMNS(B));                                        \
  }
#define __GW_PLAINLY(multiply, ...) multiply(__VA_ARGS__, 0)
#define __GW_SATURATING(multiply, ...) saturates ? multiply(__VA_ARGS__, 1) : multiply(__VA_ARGS__, 0)

#define __GW_BYTES(m, n, shape, T, type)                                                      \
  __GW_FACTOR(matrix_a, m, n, 16, T, T, m / 2, int, __imma_##shape##_ld_a_##type)             \
  __GW_FACTOR(matrix_b, m, n, 16, T, T, n / 2, int, __imma_##shape##_ld_b_##type)             \
  __GW_PRODUCT(m, n, 16, int, int, T, int, int, int, __GW_SATURATING, __imma_##shape##_mma_##type)
#define __GW_HALVES(m, n, D, DWord, C, CWord, multiply) \
  __GW_PRODUCT(m, n, 16, D, DWord, __half, int, C, CWord, __GW_PLAINLY, multiply)
#define __GW_SHAPE(m, n, shape)                                                               \
  __GW_SUMS(m, n, 16, __half, int, __hmma_##shape##_ld_c_f16, __hmma_##shape##_st_c_f16)      \
  __GW_SUMS(m, n, 16, float, float, __hmma_##shape##_ld_c_f32, __hmma_##shape##_st_c_f32)     \
  __GW_SUMS(m, n, 16, int, int, __imma_##shape##_ld_c, __imma_##shape##_st_c_i32)             \
  __GW_FACTOR(matrix_a, m, n, 16, __half, __half, 16, int, __hmma_##shape##_ld_a)             \
  __GW_FACTOR(matrix_b, m, n, 16, __half, __half, 16, int, __hmma_##shape##_ld_b)             \
  __GW_HALVES(m, n, __half, int, __half, int, __hmma_##shape##_mma_f16f16)                    \
  __GW_HALVES(m, n, __half, int, float, float, __hmma_##shape##_mma_f16f32)                   \
  __GW_HALVES(m, n, float, float, __half, int, __hmma_##shape##_mma_f32f16)                   \
  __GW_HALVES(m, n, float, float, float, float, __hmma_##shape##_mma_f32f32)                  \
  __GW_BYTES(m, n, shape, signed char, s8) __GW_BYTES(m, n, shape, unsigned char, u8)
__GW_SHAPE(16, 16, m16n16k16)
__GW_SHAPE(32, 8, m32n8k16)
__GW_SHAPE(8, 32, m8n32k16)

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define __GW_LATER_TYPE(m, n, k, T, Stored, Word, Sum, prefix, multiply)                      \
  __GW_FACTOR(matrix_a, m, n, k, T, Stored, m * k / 32, Word, prefix##_ld_a)                  \
  __GW_FACTOR(matrix_b, m, n, k, T, Stored, n * k / 32, Word, prefix##_ld_b)                  \
  __GW_PRODUCT(m, n, k, Sum, Sum, T, Word, Sum, Sum, __GW_PLAINLY, prefix##multiply)
__GW_LATER_TYPE(16, 16, 16, __nv_bfloat16, __nv_bfloat16, int, float, __mma_bf16_m16n16k16, _mma_f32)
__GW_LATER_TYPE(32, 8, 16, __nv_bfloat16, __nv_bfloat16, int, float, __mma_bf16_m32n8k16, _mma_f32)
__GW_LATER_TYPE(8, 32, 16, __nv_bfloat16, __nv_bfloat16, int, float, __mma_bf16_m8n32k16, _mma_f32)
__GW_SUMS(16, 16, 8, float, float, __mma_tf32_m16n16k8_ld_c, __mma_m16n16k8_st_c_f32)
__GW_LATER_TYPE(16, 16, 8, precision::tf32, float, int, float, __mma_tf32_m16n16k8, _mma_f32)
__GW_SUMS(8, 8, 4, double, double, __dmma_m8n8k4_ld_c, __dmma_m8n8k4_st_c_f64)
__GW_LATER_TYPE(8, 8, 4, double, double, double, double, __dmma_m8n8k4, _mma_f64)
#endif

}
}
