// The integer functions and intrinsics.
#pragma once

// Each defines a function that is one instruction. A letter is a register's constraint.
#define __GW_PTX1(R, name, text, r, A, a)                               \
  __GW_DEVICE R name(A x) {                                             \
    R result;                                                           \
    asm(text " %0, %1;" : "=" #r(result) : #a(x));                      \
    return result;                                                      \
  }
#define __GW_PTX2(R, name, text, r, A, a)                               \
  __GW_DEVICE R name(A x, A y) {                                        \
    R result;                                                           \
    asm(text " %0, %1, %2;" : "=" #r(result) : #a(x), #a(y));           \
    return result;                                                      \
  }
#define __GW_PTX3(R, name, text, r, A, a)                               \
  __GW_DEVICE R name(A x, A y, R z) {                                   \
    R result;                                                           \
    asm(text " %0, %1, %2, %3;" : "=" #r(result) : #a(x), #a(y), #r(z)); \
    return result;                                                      \
  }

#define __GW_EXTREMES(R, A, B, least, most)                                           \
  __GW_BOTH R least(A a, B b) { return __builtin_elementwise_min((R)a, (R)b); }       \
  __GW_BOTH R most(A a, B b) { return __builtin_elementwise_max((R)a, (R)b); }
#define __GW_MIXED_EXTREMES(T)                               \
  __GW_EXTREMES(T, T, T, min, max)                           \
  __GW_EXTREMES(unsigned T, unsigned T, unsigned T, min, max) \
  __GW_EXTREMES(unsigned T, T, unsigned T, min, max)         \
  __GW_EXTREMES(unsigned T, unsigned T, T, min, max)

__GW_MIXED_EXTREMES(int)
__GW_MIXED_EXTREMES(long)
__GW_MIXED_EXTREMES(long long)
__GW_EXTREMES(unsigned, unsigned, unsigned, umin, umax)
__GW_EXTREMES(long long, long long, long long, llmin, llmax)
__GW_EXTREMES(unsigned long long, unsigned long long, unsigned long long, ullmin, ullmax)

__GW_DEVICE int abs(int x) { return __builtin_elementwise_abs(x); }
__GW_DEVICE long abs(long x) { return __builtin_elementwise_abs(x); }
__GW_DEVICE long long abs(long long x) { return __builtin_elementwise_abs(x); }
__GW_DEVICE long labs(long x) { return abs(x); }
__GW_DEVICE long long llabs(long long x) { return abs(x); }

__GW_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
__GW_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__GW_DEVICE int __clz(int x) { return __builtin_clzg((unsigned)x, 32); }
__GW_DEVICE int __clzll(long long x) { return __builtin_clzg((unsigned long long)x, 64); }
__GW_DEVICE int __ffs(int x) { return 32 - __clz(x & -(unsigned)x); }
__GW_DEVICE int __ffsll(long long x) { return 64 - __clzll(x & -(unsigned long long)x); }
__GW_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__GW_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__GW_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  return __nvvm_fns(mask, base, offset);
}
// The instruction would take each selector's fourth bit as a wish for the byte's sign.
__GW_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors) {
  return __nvvm_prmt(x, y, selectors & 0x7777);
}

__GW_PTX2(int, __mul24, "mul24.lo.s32", r, int, r)
__GW_PTX2(unsigned, __umul24, "mul24.lo.u32", r, unsigned, r)
__GW_PTX2(int, __mulhi, "mul.hi.s32", r, int, r)
__GW_PTX2(unsigned, __umulhi, "mul.hi.u32", r, unsigned, r)
__GW_PTX2(long long, __mul64hi, "mul.hi.s64", l, long long, l)
__GW_PTX2(unsigned long long, __umul64hi, "mul.hi.u64", l, unsigned long long, l)
__GW_PTX3(unsigned, __sad, "sad.s32", r, int, r)
__GW_PTX3(unsigned, __usad, "sad.u32", r, unsigned, r)
__GW_PTX3(unsigned, __funnelshift_l, "shf.l.wrap.b32", r, unsigned, r)
__GW_PTX3(unsigned, __funnelshift_lc, "shf.l.clamp.b32", r, unsigned, r)
__GW_PTX3(unsigned, __funnelshift_r, "shf.r.wrap.b32", r, unsigned, r)
__GW_PTX3(unsigned, __funnelshift_rc, "shf.r.clamp.b32", r, unsigned, r)

#define __GW_DOT_PRODUCT(name, text, T, A, B)                            \
  __GW_PTX3(T, name, text, r, T, r)                                      \
  __GW_DEVICE T name(A a, B b, T c) {                                    \
    return name(__builtin_bit_cast(T, a), __builtin_bit_cast(T, b), c);  \
  }
__GW_DOT_PRODUCT(__dp4a, "dp4a.s32.s32", int, char4, char4)
__GW_DOT_PRODUCT(__dp4a, "dp4a.u32.u32", unsigned, uchar4, uchar4)
__GW_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.s32.s32", int, short2, char4)
__GW_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.u32.u32", unsigned, ushort2, uchar4)
__GW_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.s32.s32", int, short2, char4)
__GW_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.u32.u32", unsigned, ushort2, uchar4)

__GW_DEVICE int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
__GW_DEVICE int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
__GW_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return ((long long)x + y) >> 1; }
__GW_DEVICE unsigned __urhadd(unsigned x, unsigned y) { return ((long long)x + y + 1) >> 1; }

// The SIMD intrinsics treat a word as two or four numbers of type T.
namespace __gw {
template <class T> __GW_DEVICE int saturated(int x) {
  const int bits = 8 * sizeof(T), least = T(-1) < 0 ? -(1 << (bits - 1)) : 0;
  return min(max(x, least), least + (1 << bits) - 1);
}
}
#define __GW_PACKED(name, Element, formula)                                    \
  __GW_DEVICE unsigned name(unsigned x, unsigned y) {                          \
    typedef Element E;                                                         \
    const unsigned bits = 8 * sizeof(E);                                       \
    unsigned word = 0;                                                         \
    for (unsigned at = 0; at < 32; at += bits) {                               \
      const int a = E(x >> at), b = E(y >> at);                                \
      word |= (unsigned(formula) & ((1u << bits) - 1)) << at;                  \
    }                                                                          \
    return word;                                                               \
  }
#define __GW_PACKED_TEST(name, T, test) \
  __GW_PACKED(__vcmp##name, T, -(a test b)) __GW_PACKED(__vset##name, T, a test b)
#define __GW_PACKED_BY_SIGN(s, n, T)                                                   \
  __GW_PACKED(__vabsdiff##s##n, T, abs(a - b))                                         \
  __GW_PACKED(__vmin##s##n, T, min(a, b)) __GW_PACKED(__vmax##s##n, T, max(a, b))      \
  __GW_PACKED(__vavg##s##n, T, (a + b + (a + b >= 0)) >> 1)                            \
  __GW_PACKED_TEST(lt##s##n, T, <) __GW_PACKED_TEST(le##s##n, T, <=)                   \
  __GW_PACKED_TEST(gt##s##n, T, >) __GW_PACKED_TEST(ge##s##n, T, >=)                   \
  __GW_DEVICE unsigned __vsad##s##n(unsigned x, unsigned y) {                          \
    const unsigned gaps = __vabsdiff##s##n(x, y);                                      \
    return n == 4 ? __dp4a(gaps, 0x01010101u, 0u) : (gaps >> 16) + (gaps & 0xFFFF);    \
  }
#define __GW_PACKED_BY_WIDTH(n, T)                                                     \
  __GW_PACKED_BY_SIGN(s, n, signed T) __GW_PACKED_BY_SIGN(u, n, unsigned T)            \
  __GW_PACKED(__vadd##n, T, a + b) __GW_PACKED(__vsub##n, T, a - b)                    \
  __GW_PACKED(__vaddss##n, signed T, __gw::saturated<signed T>(a + b))                 \
  __GW_PACKED(__vsubss##n, signed T, __gw::saturated<signed T>(a - b))                 \
  __GW_PACKED(__vaddus##n, unsigned T, __gw::saturated<unsigned T>(a + b))             \
  __GW_PACKED(__vsubus##n, unsigned T, __gw::saturated<unsigned T>(a - b))             \
  __GW_PACKED(__vhaddu##n, unsigned T, (a + b) >> 1)                                   \
  __GW_PACKED_TEST(eq##n, T, ==) __GW_PACKED_TEST(ne##n, T, !=)                        \
  __GW_DEVICE unsigned __vneg##n(unsigned x) { return __vsub##n(0, x); }               \
  __GW_DEVICE unsigned __vnegss##n(unsigned x) { return __vsubss##n(0, x); }           \
  __GW_DEVICE unsigned __vabs##n(unsigned x) { return __vabsdiffs##n(x, 0); }          \
  __GW_DEVICE unsigned __vabsss##n(unsigned x) { return __vmaxs##n(x, __vnegss##n(x)); }

__GW_PACKED_BY_WIDTH(2, short)
__GW_PACKED_BY_WIDTH(4, char)
