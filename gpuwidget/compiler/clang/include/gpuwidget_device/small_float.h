// A 16-bit float and a pair of them. <cuda_fp16.h> and <cuda_bf16.h> each include this, with:
//
//   __GW_ONE, __GW_TWO       the two structs
//   __GW_NATIVE              Clang's own type for that format
//   __GW_UNROUNDED(x)        a number that Clang converts to it as x would round
//   __GW_NAME(before, after) the name of a function, around the format's name

#define __GW_JOINED(a, b) a##b
#define __GW_RAW(T) __GW_JOINED(T, _raw)

struct __align__(2) __GW_RAW(__GW_ONE) { unsigned short x; };
struct __align__(4) __GW_RAW(__GW_TWO) { unsigned short x, y; };

struct __align__(2) __GW_ONE {
  __GW_ONE() = default;
  __GW_BOTH constexpr __GW_ONE(__GW_RAW(__GW_ONE) raw) : __x(raw.x) {}
  __GW_BOTH operator __GW_RAW(__GW_ONE)() const { return {__x}; }
#define __GW_CONVERTS(T)                                                                   \
  __GW_BOTH __GW_ONE(T x) : __x(__builtin_bit_cast(unsigned short, (__GW_NATIVE)__GW_UNROUNDED(x))) {} \
  __GW_BOTH volatile __GW_ONE& operator=(T x) volatile { return __x = __GW_ONE(x).__x, *this; } \
  __GW_BOTH __GW_ONE& operator=(T x) { return __x = __GW_ONE(x).__x, *this; }
  __GW_CONVERTS(float) __GW_CONVERTS(double) __GW_CONVERTS(short) __GW_CONVERTS(unsigned short)
  __GW_CONVERTS(int) __GW_CONVERTS(unsigned) __GW_CONVERTS(long) __GW_CONVERTS(unsigned long)
  __GW_CONVERTS(long long) __GW_CONVERTS(unsigned long long)
#undef __GW_CONVERTS
#define __GW_GIVES(T) __GW_BOTH operator T() const { return (T)__builtin_bit_cast(__GW_NATIVE, __x); }
  __GW_GIVES(float) __GW_GIVES(bool) __GW_GIVES(char) __GW_GIVES(signed char)
  __GW_GIVES(unsigned char) __GW_GIVES(short) __GW_GIVES(unsigned short) __GW_GIVES(int)
  __GW_GIVES(unsigned) __GW_GIVES(long) __GW_GIVES(unsigned long) __GW_GIVES(long long)
  __GW_GIVES(unsigned long long)
#undef __GW_GIVES

 protected:
  unsigned short __x;
};

struct __align__(4) __GW_TWO {
  __GW_ONE x, y;
  __GW_TWO() = default;
  __GW_BOTH constexpr __GW_TWO(const __GW_ONE& x, const __GW_ONE& y) : x(x), y(y) {}
  __GW_BOTH __GW_TWO(__GW_RAW(__GW_TWO) raw) { *this = __builtin_bit_cast(__GW_TWO, raw); }
  __GW_BOTH operator __GW_RAW(__GW_TWO)() const {
    return __builtin_bit_cast(__GW_RAW(__GW_TWO), *this);
  }
};

#define __GW_PAIR __GW_NATIVE __attribute__((ext_vector_type(2)))
namespace __gw {
__GW_BOTH __GW_NATIVE native(__GW_ONE x) { return __builtin_bit_cast(__GW_NATIVE, x); }
__GW_BOTH auto native(__GW_TWO x) -> __GW_PAIR { return __builtin_bit_cast(__GW_PAIR, x); }
__GW_BOTH __GW_ONE wrapped(__GW_NATIVE x) { return __builtin_bit_cast(__GW_ONE, x); }
__GW_BOTH __GW_TWO wrapped(__GW_PAIR x) { return __builtin_bit_cast(__GW_TWO, x); }
}
#undef __GW_PAIR

// Conversions

#define __GW_SAME_BITS(T, name)                                                                \
  __GW_BOTH T __GW_NAME(__, _as_##name)(__GW_ONE x) { return __builtin_bit_cast(T, x); }       \
  __GW_BOTH __GW_ONE __GW_NAME(__##name##_as_, )(T x) { return __builtin_bit_cast(__GW_ONE, x); }
__GW_SAME_BITS(short, short) __GW_SAME_BITS(unsigned short, ushort)
#undef __GW_SAME_BITS

__GW_BOTH float __GW_NAME(__, 2float)(__GW_ONE x) { return x; }
__GW_BOTH __GW_ONE __GW_NAME(__double2, )(double x) { return x; }
__GW_BOTH __GW_ONE __GW_NAME(__float2, )(float x) { return x; }
__GW_BOTH __GW_ONE __GW_NAME(__float2, _rn)(float x) { return x; }
// If the nearest number lies on the wrong side, its neighbour is the one.
#define __GW_DIRECTED(end, is_wrong, step)                                  \
  __GW_BOTH __GW_ONE __GW_NAME(__float2, end)(float x) {                    \
    const float nearest = __GW_ONE(x);                                      \
    const short bits = __GW_NAME(__, _as_short)(x);                         \
    return __GW_NAME(__short_as_, )((is_wrong) ? bits + (step) : bits);     \
  }
__GW_DIRECTED(_rz, __builtin_fabsf(nearest) > __builtin_fabsf(x), -1)
__GW_DIRECTED(_ru, nearest < x, bits < 0 ? -1 : 1)
__GW_DIRECTED(_rd, nearest > x, bits < 0 ? 1 : -1)
#undef __GW_DIRECTED

// Two roundings in one direction are as good as one, and two to the nearest are not.
#define __GW_INTEGER(end, mode, name, T, least, most, wide)                                  \
  __GW_DEVICE T __GW_NAME(__, 2##name##_##end)(__GW_ONE x) {                                 \
    return min(max(__float2##wide##_##end(x), least), most);                                 \
  }                                                                                          \
  __GW_DEVICE __GW_ONE __GW_NAME(__##name##2, _##end)(T x) {                                 \
    return mode[1] == 'n' ? __GW_ONE(x) : __GW_NAME(__float2, _##end)(__##wide##2float_##end(x)); \
  }
__GW_EACH_ROUNDING(__GW_INTEGER, short, short, -0x8000, 0x7FFF, int)
__GW_EACH_ROUNDING(__GW_INTEGER, ushort, unsigned short, 0, 0xFFFF, int)
__GW_EACH_ROUNDING(__GW_INTEGER, int, int, ~__INT_MAX__, __INT_MAX__, int)
__GW_EACH_ROUNDING(__GW_INTEGER, uint, unsigned, 0u, ~0u, uint)
__GW_EACH_ROUNDING(__GW_INTEGER, ll, long long, ~__LONG_LONG_MAX__, __LONG_LONG_MAX__, ll)
__GW_EACH_ROUNDING(__GW_INTEGER, ull, unsigned long long, 0ull, ~0ull, ull)
#undef __GW_INTEGER
__GW_DEVICE signed char __GW_NAME(__, 2char_rz)(__GW_ONE x) {
  return __gw::saturated<signed char>(__float2int_rz(x));
}
__GW_DEVICE unsigned char __GW_NAME(__, 2uchar_rz)(__GW_ONE x) {
  return __gw::saturated<unsigned char>(__float2int_rz(x));
}

__GW_BOTH __GW_TWO __GW_NAME(make_, 2)(__GW_ONE x, __GW_ONE y) { return {x, y}; }
__GW_BOTH __GW_TWO __GW_NAME(__halves2, 2)(__GW_ONE x, __GW_ONE y) { return {x, y}; }
__GW_BOTH __GW_TWO __GW_NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
__GW_BOTH __GW_TWO __GW_NAME(__float2, 2_rn)(float x) { return {x, x}; }
__GW_BOTH __GW_TWO __GW_NAME(__float22, 2_rn)(float2 x) { return {x.x, x.y}; }
__GW_BOTH float2 __GW_NAME(__, 22float2)(__GW_TWO x) { return {x.x, x.y}; }
__GW_BOTH float __low2float(__GW_TWO x) { return x.x; }
__GW_BOTH float __high2float(__GW_TWO x) { return x.y; }
__GW_BOTH __GW_ONE __GW_NAME(__low2, )(__GW_TWO x) { return x.x; }
__GW_BOTH __GW_ONE __GW_NAME(__high2, )(__GW_TWO x) { return x.y; }
__GW_BOTH __GW_TWO __GW_NAME(__low2, 2)(__GW_TWO x) { return {x.x, x.x}; }
__GW_BOTH __GW_TWO __GW_NAME(__high2, 2)(__GW_TWO x) { return {x.y, x.y}; }
__GW_BOTH __GW_TWO __GW_NAME(__lows2, 2)(__GW_TWO a, __GW_TWO b) { return {a.x, b.x}; }
__GW_BOTH __GW_TWO __GW_NAME(__highs2, 2)(__GW_TWO a, __GW_TWO b) { return {a.y, b.y}; }
__GW_BOTH __GW_TWO __lowhigh2highlow(__GW_TWO x) { return {x.y, x.x}; }

// Arithmetic

#define __GW_OPERATOR(T, name, sign)                                                     \
  __host__ __GW_MATHS T name(T a, T b) {                                                 \
    _Pragma("clang fp contract(off)")                                                    \
    return __gw::wrapped(__gw::native(a) sign __gw::native(b));                          \
  }                                                                                      \
  __GW_BOTH T operator sign(const T& a, const T& b) { return name(a, b); }               \
  __GW_BOTH T& operator sign##=(T& a, const T& b) { return a = name(a, b); }
#define __GW_ROUNDED(T, name, sign)                                                      \
  __GW_OPERATOR(T, name, sign)                                                           \
  __GW_BOTH T name##_rn(T a, T b) { return name(a, b); }                                 \
  __GW_DEVICE T name##_sat(T a, T b) { return __gw::within_unit(name(a, b)); }
#define __GW_CALCULATES(T, two, divide, one)                                             \
  __GW_ROUNDED(T, __hadd##two, +) __GW_ROUNDED(T, __hsub##two, -)                        \
  __GW_ROUNDED(T, __hmul##two, *) __GW_OPERATOR(T, divide, /)                            \
  __GW_MATHS T __hfma##two(T a, T b, T c) {                                              \
    using __gw::native;                                                                  \
    return __gw::wrapped(__builtin_elementwise_fma(native(a), native(b), native(c)));    \
  }                                                                                      \
  __GW_DEVICE T __hfma##two##_sat(T a, T b, T c) {                                       \
    return __gw::within_unit(__hfma##two(a, b, c));                                      \
  }                                                                                      \
  __GW_BOTH T __hneg##two(T a) { return __gw::wrapped(-__gw::native(a)); }               \
  __GW_BOTH T __habs##two(T a) { return __gw::wrapped(__builtin_elementwise_abs(__gw::native(a))); } \
  __GW_BOTH T operator+(const T& a) { return a; }                                        \
  __GW_BOTH T operator-(const T& a) { return __hneg##two(a); }                           \
  __GW_BOTH T& operator++(T& a) { return a += one; }                                     \
  __GW_BOTH T& operator--(T& a) { return a -= one; }                                     \
  __GW_BOTH T operator++(T& a, int) { const T old = a; return ++a, old; }                \
  __GW_BOTH T operator--(T& a, int) { const T old = a; return --a, old; }
namespace __gw {
__GW_DEVICE __GW_ONE within_unit(__GW_ONE x) { return __saturatef(x); }
__GW_DEVICE __GW_TWO within_unit(__GW_TWO x) { return {within_unit(x.x), within_unit(x.y)}; }
}
__GW_CALCULATES(__GW_ONE, , __hdiv, __GW_ONE(1))
__GW_CALCULATES(__GW_TWO, 2, __h2div, __GW_TWO(1, 1))
#undef __GW_CALCULATES
#undef __GW_ROUNDED
#undef __GW_OPERATOR

#define __GW_EXTREME(name, end, formula)                                                   \
  __GW_BOTH __GW_ONE name##end(__GW_ONE x, __GW_ONE y) {                                   \
    const float a = x, b = y;                                                              \
    return formula;                                                                        \
  }                                                                                        \
  __GW_BOTH __GW_TWO name##2##end(__GW_TWO a, __GW_TWO b) {                                \
    return {name##end(a.x, b.x), name##end(a.y, b.y)};                                     \
  }
__GW_EXTREME(__hmin, , min(a, b)) __GW_EXTREME(__hmin, _nan, a != a || b != b ? a + b : min(a, b))
__GW_EXTREME(__hmax, , max(a, b)) __GW_EXTREME(__hmax, _nan, a != a || b != b ? a + b : max(a, b))
#undef __GW_EXTREME
__GW_DEVICE __GW_ONE __hfma_relu(__GW_ONE a, __GW_ONE b, __GW_ONE c) {
  return __hmax_nan(__hfma(a, b, c), __GW_ONE(0));
}
__GW_DEVICE __GW_TWO __hfma2_relu(__GW_TWO a, __GW_TWO b, __GW_TWO c) {
  return __hmax2_nan(__hfma2(a, b, c), __GW_TWO(0, 0));
}

#define __GW_FUNCTION(name, formula)                                                       \
  __GW_MATHS __GW_ONE h##name(__GW_ONE a) { const float x = a; return formula; }           \
  __GW_MATHS __GW_TWO h2##name(__GW_TWO a) { return {h##name(a.x), h##name(a.y)}; }
#define __GW_AS_FLOAT(name) __GW_FUNCTION(name, name##f(x))
__GW_AS_FLOAT(sqrt) __GW_AS_FLOAT(rsqrt) __GW_AS_FLOAT(sin) __GW_AS_FLOAT(cos) __GW_AS_FLOAT(tanh)
__GW_AS_FLOAT(exp) __GW_AS_FLOAT(exp2) __GW_AS_FLOAT(exp10) __GW_AS_FLOAT(log) __GW_AS_FLOAT(log2)
__GW_AS_FLOAT(log10) __GW_AS_FLOAT(ceil) __GW_AS_FLOAT(floor) __GW_AS_FLOAT(trunc)
__GW_AS_FLOAT(rint) __GW_FUNCTION(rcp, 1 / x) __GW_FUNCTION(tanh_approx, __tanhf(x))
#undef __GW_AS_FLOAT
#undef __GW_FUNCTION

// Comparisons. One whose name ends in u also holds if either side is NaN.

#define __GW_TEST(name, formula)                                                           \
  __GW_BOTH bool __h##name(__GW_ONE x, __GW_ONE y) {                                       \
    const __GW_NATIVE a = __gw::native(x), b = __gw::native(y);                            \
    return formula;                                                                        \
  }                                                                                        \
  __GW_BOTH __GW_TWO __h##name##2(__GW_TWO a, __GW_TWO b) {                                \
    return {(int)__h##name(a.x, b.x), (int)__h##name(a.y, b.y)};                           \
  }                                                                                        \
  __GW_BOTH unsigned __h##name##2_mask(__GW_TWO a, __GW_TWO b) {                           \
    return __h##name(a.x, b.x) * 0xFFFFu | __h##name(a.y, b.y) * 0xFFFF0000u;              \
  }                                                                                        \
  __GW_BOTH bool __hb##name##2(__GW_TWO a, __GW_TWO b) {                                   \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                     \
  }
#define __GW_COMPARES(name, sign, ordered, in_operator)                                    \
  __GW_TEST(name, ordered) __GW_TEST(name##u, __builtin_isunordered(a, b) || a sign b)     \
  __GW_BOTH bool operator sign(const __GW_ONE& a, const __GW_ONE& b) { return __h##in_operator(a, b); } \
  __GW_BOTH bool operator sign(const __GW_TWO& a, const __GW_TWO& b) { return __hb##in_operator##2(a, b); }
__GW_COMPARES(eq, ==, a == b, eq) __GW_COMPARES(ne, !=, a < b || a > b, neu)
__GW_COMPARES(lt, <, a < b, lt) __GW_COMPARES(le, <=, a <= b, le)
__GW_COMPARES(gt, >, a > b, gt) __GW_COMPARES(ge, >=, a >= b, ge)
#undef __GW_COMPARES
#undef __GW_TEST
__GW_BOTH bool __hisnan(__GW_ONE x) { return x != x; }
__GW_BOTH __GW_TWO __hisnan2(__GW_TWO x) { return __hneu2(x, x); }
__GW_BOTH int __hisinf(__GW_ONE x) { return __builtin_isinf_sign((float)x); }

// Between threads

#define __GW_SHUFFLES(name, Lane)                                                          \
  __GW_SHUFFLE_AS(name, Lane, __GW_TWO, int)                                               \
  __GW_DEVICE __GW_ONE name(unsigned mask, __GW_ONE x, Lane lane, int width = 32) {        \
    return name(mask, __GW_TWO(x, x), lane, width).x;                                      \
  }
__GW_SHUFFLES(__shfl_sync, int) __GW_SHUFFLES(__shfl_xor_sync, int)
__GW_SHUFFLES(__shfl_up_sync, unsigned) __GW_SHUFFLES(__shfl_down_sync, unsigned)
#undef __GW_SHUFFLES

#undef __GW_ONE
#undef __GW_TWO
#undef __GW_NATIVE
#undef __GW_UNROUNDED
#undef __GW_NAME
