// The maths library. What is not one instruction is a call of __nv_<name>, as in LLVM's own
// convention for this target. The virtual GPU answers those from the host's C library, and a
// build for a card links NVIDIA's libdevice.
#pragma once

namespace __gw {
// C++ computes in double when the arguments are integers, or are of several types.
template <class R, class A, class B = A, class C = A>
using if_numbers =
    typename only_if<__is_arithmetic(A) && __is_arithmetic(B) && __is_arithmetic(C), R>::type;
}

// From name##f(float) and name(double), the other overloads of name.
#define __GW_OVERLOADS1(name)                                                        \
  __GW_DEVICE auto name(float x) -> decltype(name##f(x)) { return name##f(x); }      \
  template <class A, __gw::if_numbers<int, A> = 0>                                   \
  __GW_DEVICE auto name(A x) -> decltype(name(0.0)) { return name((double)x); }
#define __GW_OVERLOADS2(name)                                                        \
  __GW_DEVICE float name(float x, float y) { return name##f(x, y); }                 \
  template <class A, class B>                                                        \
  __GW_DEVICE __gw::if_numbers<double, A, B> name(A x, B y) { return name((double)x, (double)y); }

#define __GW_FUNCTION1(name, single, wide)                \
  __GW_MATHS float name##f(float x) { return single; }    \
  __GW_MATHS double name(double x) { return wide; }       \
  __GW_OVERLOADS1(name)
#define __GW_FUNCTION2(name, single, wide)                         \
  __GW_MATHS float name##f(float x, float y) { return single; }    \
  __GW_MATHS double name(double x, double y) { return wide; }      \
  __GW_OVERLOADS2(name)
#define __GW_BUILTIN1(name) __GW_FUNCTION1(name, __builtin_##name##f(x), __builtin_##name(x))
#define __GW_BUILTIN2(name) __GW_FUNCTION2(name, __builtin_##name##f(x, y), __builtin_##name(x, y))

#define __GW_EXTERNAL extern "C" __device__ __attribute__((const, nothrow))
#define __GW_DECLARE1(name) \
  __GW_EXTERNAL float __nv_##name##f(float); __GW_EXTERNAL double __nv_##name(double);
#define __GW_LIBRARY1(name) \
  __GW_DECLARE1(name) __GW_FUNCTION1(name, __nv_##name##f(x), __nv_##name(x))
#define __GW_DECLARE2(name) \
  __GW_EXTERNAL float __nv_##name##f(float, float); __GW_EXTERNAL double __nv_##name(double, double);
#define __GW_LIBRARY2(name) \
  __GW_DECLARE2(name) __GW_FUNCTION2(name, __nv_##name##f(x, y), __nv_##name(x, y))

// These have an approximation that --use_fast_math puts in their place.
#ifdef __USE_FAST_MATH__
#define __GW_HASTY(name, ...) __##name##f(__VA_ARGS__)
#else
#define __GW_HASTY(name, ...) __nv_##name##f(__VA_ARGS__)
#endif
#define __GW_HASTY1(name) \
  __GW_DECLARE1(name) __GW_FUNCTION1(name, __GW_HASTY(name, x), __nv_##name(x))

__GW_BUILTIN1(fabs) __GW_BUILTIN1(ceil) __GW_BUILTIN1(floor) __GW_BUILTIN1(trunc)
__GW_BUILTIN1(rint) __GW_BUILTIN1(nearbyint) __GW_BUILTIN1(round) __GW_BUILTIN1(sqrt)
__GW_BUILTIN2(fmin) __GW_BUILTIN2(fmax) __GW_BUILTIN2(copysign)
__GW_FUNCTION1(rsqrt, __nvvm_rsqrt_approx_f(x), __nvvm_rsqrt_approx_d(x))
__GW_FUNCTION2(fdim, x <= y ? 0 : x - y, x <= y ? 0 : x - y)

__GW_HASTY1(sin) __GW_HASTY1(cos) __GW_HASTY1(tan) __GW_HASTY1(tanh)
__GW_HASTY1(exp) __GW_HASTY1(log) __GW_HASTY1(log2) __GW_HASTY1(log10)
__GW_LIBRARY1(asin) __GW_LIBRARY1(acos) __GW_LIBRARY1(atan) __GW_LIBRARY1(sinh) __GW_LIBRARY1(cosh)
__GW_LIBRARY1(asinh) __GW_LIBRARY1(acosh) __GW_LIBRARY1(atanh) __GW_LIBRARY1(expm1)
__GW_LIBRARY1(log1p) __GW_LIBRARY1(logb) __GW_LIBRARY1(cbrt) __GW_LIBRARY1(erf) __GW_LIBRARY1(erfc)
__GW_LIBRARY1(lgamma) __GW_LIBRARY1(tgamma)
__GW_LIBRARY1(j0) __GW_LIBRARY1(j1) __GW_LIBRARY1(y0) __GW_LIBRARY1(y1)
__GW_LIBRARY2(atan2) __GW_LIBRARY2(hypot) __GW_LIBRARY2(fmod) __GW_LIBRARY2(remainder)
__GW_LIBRARY2(nextafter)
__GW_DECLARE2(pow) __GW_FUNCTION2(pow, __GW_HASTY(pow, x, y), __nv_pow(x, y))
__GW_DEVICE float pow(float x, int y) { return powf(x, y); }
__GW_EXTERNAL double __nv_exp2(double);
__GW_MATHS double exp2(double x) { return __nv_exp2(x); }
__GW_OVERLOADS1(exp2)

__GW_MATHS float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
__GW_DEVICE float fma(float x, float y, float z) { return fmaf(x, y, z); }
__GW_MATHS double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
template <class A, class B, class C>
__GW_DEVICE __gw::if_numbers<double, A, B, C> fma(A x, B y, C z) { return __builtin_fma(x, y, z); }

#define __GW_TO_INTEGER(I, name, rounded)                                 \
  __GW_DEVICE I name##f(float x) { return __float2ll_rn(rounded); }       \
  __GW_DEVICE I name(double x) { return __double2ll_rn(rounded); }        \
  __GW_OVERLOADS1(name)
__GW_TO_INTEGER(long, lrint, x) __GW_TO_INTEGER(long long, llrint, x)
__GW_TO_INTEGER(long, lround, round(x)) __GW_TO_INTEGER(long long, llround, round(x))

#define __GW_CLASSIFY(name, alias)                                             \
  __GW_DEVICE bool name(float x) { return __builtin_##name(x); }               \
  __GW_DEVICE bool name(double x) { return __builtin_##name(x); }              \
  template <class A> __GW_DEVICE __gw::if_numbers<bool, A> name(A x) { return name((double)x); } \
  __GW_DEVICE int alias##f(float x) { return name(x); }                        \
  __GW_DEVICE int alias(double x) { return name(x); }
__GW_CLASSIFY(isnan, __isnan) __GW_CLASSIFY(isinf, __isinf)
__GW_CLASSIFY(isfinite, __finite) __GW_CLASSIFY(signbit, __signbit)

__GW_DEVICE float nanf(const char*) { return __builtin_nanf(""); }
__GW_DEVICE double nan(const char*) { return __builtin_nan(""); }
__GW_DEVICE float abs(float x) { return fabsf(x); }
__GW_DEVICE double abs(double x) { return fabs(x); }

#define __GW_FLOAT_EXTREMES(R, A, B, f)                              \
  __GW_BOTH R min(A a, B b) { return __builtin_fmin##f(a, b); }      \
  __GW_BOTH R max(A a, B b) { return __builtin_fmax##f(a, b); }
__GW_FLOAT_EXTREMES(float, float, float, f) __GW_FLOAT_EXTREMES(double, double, double, )
__GW_FLOAT_EXTREMES(double, float, double, ) __GW_FLOAT_EXTREMES(double, double, float, )

#define __GW_WITH_INTEGERS(T, f)                                                    \
  __GW_EXTERNAL T __nv_ldexp##f(T, int);                                            \
  __GW_EXTERNAL T __nv_jn##f(int, T);                                               \
  __GW_EXTERNAL T __nv_yn##f(int, T);                                               \
  __GW_MATHS T ldexp##f(T x, int power) { return __nv_ldexp##f(x, power); }         \
  __GW_DEVICE T scalbn##f(T x, int power) { return ldexp##f(x, power); }            \
  __GW_DEVICE T scalbln##f(T x, long power) {                                       \
    return __nv_ldexp##f(x, min(max(power, -9999L), 9999L));                        \
  }                                                                                 \
  __GW_MATHS T jn##f(int order, T x) { return order < 0 ? nanf("") : __nv_jn##f(order, x); } \
  __GW_MATHS T yn##f(int order, T x) { return order < 0 ? nanf("") : __nv_yn##f(order, x); } \
  __GW_DEVICE int ilogb##f(T x) { return isnan(x) ? -__INT_MAX__ - 1 : __double2int_rz(logb(x)); }
__GW_WITH_INTEGERS(float, f) __GW_WITH_INTEGERS(double, )
__GW_DEVICE float ldexp(float x, int power) { return ldexpf(x, power); }
__GW_DEVICE float scalbn(float x, int power) { return ldexpf(x, power); }
__GW_OVERLOADS1(ilogb)

#define __GW_WITH_TWO_RESULTS(T, f)                                                 \
  __GW_DEVICE void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); } \
  __GW_DEVICE T frexp##f(T x, int* power) {                                         \
    const int found = x == 0 || !isfinite(x) ? 0 : ilogb(x) + 1;                    \
    return *power = found, ldexp(x, -found);                                        \
  }                                                                                 \
  __GW_DEVICE T modf##f(T x, T* whole) {                                            \
    return *whole = trunc(x), copysign(isinf(x) ? T(0) : x - trunc(x), x);          \
  }                                                                                 \
  __GW_DEVICE T remquo##f(T x, T y, int* quotient) {                                \
    const T rest = remainder(x, y);                                                 \
    return *quotient = __double2int_rn((fmod(x, 8 * y) - rest) / y) % 8, rest;      \
  }
__GW_WITH_TWO_RESULTS(float, f) __GW_WITH_TWO_RESULTS(float, ) __GW_WITH_TWO_RESULTS(double, )

#include "more_maths.h"
