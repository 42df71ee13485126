// The floating-point intrinsics: casts, chosen roundings, and the hardware's approximations.
#pragma once

#define __GW_REINTERPRET(To, name, From) \
  __GW_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
__GW_REINTERPRET(int, __float_as_int, float)
__GW_REINTERPRET(unsigned, __float_as_uint, float)
__GW_REINTERPRET(float, __int_as_float, int)
__GW_REINTERPRET(float, __uint_as_float, unsigned)
__GW_REINTERPRET(long long, __double_as_longlong, double)
__GW_REINTERPRET(double, __longlong_as_double, long long)

__GW_DEVICE int __double2hiint(double x) { return __nvvm_d2i_hi(x); }
__GW_DEVICE int __double2loint(double x) { return __nvvm_d2i_lo(x); }
__GW_DEVICE double __hiloint2double(int high, int low) { return __nvvm_lohi_i2d(low, high); }

// Calls a macro with each rounding, as CUDA's names end and as PTX spells it.
#define __GW_EACH_ROUNDING(define, ...)                          \
  define(rn, "rn", __VA_ARGS__) define(rz, "rz", __VA_ARGS__)    \
  define(ru, "rp", __VA_ARGS__) define(rd, "rm", __VA_ARGS__)

#define __GW_ARITHMETIC(end, mode, letter, fused, T, type, c)                \
  __GW_PTX2(T, __##letter##add_##end, "add." mode type, c, T, c)             \
  __GW_PTX2(T, __##letter##sub_##end, "sub." mode type, c, T, c)             \
  __GW_PTX2(T, __##letter##mul_##end, "mul." mode type, c, T, c)             \
  __GW_PTX2(T, __##letter##div_##end, "div." mode type, c, T, c)             \
  __GW_PTX1(T, __##letter##rcp_##end, "rcp." mode type, c, T, c)             \
  __GW_PTX1(T, __##letter##sqrt_##end, "sqrt." mode type, c, T, c)           \
  __GW_PTX3(T, __##fused##_##end, "fma." mode type, c, T, c)
__GW_EACH_ROUNDING(__GW_ARITHMETIC, f, fmaf, float, ".f32", f)
__GW_EACH_ROUNDING(__GW_ARITHMETIC, d, fma, double, ".f64", d)

#define __GW_CONVERSIONS(end, mode, name, I, type, c)                        \
  __GW_PTX1(I, __float2##name##_##end, "cvt." mode "i" type ".f32", c, float, f)   \
  __GW_PTX1(I, __double2##name##_##end, "cvt." mode "i" type ".f64", c, double, d) \
  __GW_PTX1(float, __##name##2float_##end, "cvt." mode ".f32" type, f, I, c) \
  __GW_PTX1(double, __##name##2double_##end, "cvt." mode ".f64" type, d, I, c)
__GW_EACH_ROUNDING(__GW_CONVERSIONS, int, int, ".s32", r)
__GW_EACH_ROUNDING(__GW_CONVERSIONS, uint, unsigned, ".u32", r)
__GW_EACH_ROUNDING(__GW_CONVERSIONS, ll, long long, ".s64", l)
__GW_EACH_ROUNDING(__GW_CONVERSIONS, ull, unsigned long long, ".u64", l)

#define __GW_NARROWING(end, mode, name) \
  __GW_PTX1(float, name##_##end, "cvt." mode ".f32.f64", f, double, d)
__GW_EACH_ROUNDING(__GW_NARROWING, __double2float)

__GW_PTX1(float, __saturatef, "cvt.sat.f32.f32", f, float, f)
__GW_PTX2(float, __fdividef, "div.approx.f32", f, float, f)
__GW_PTX1(float, __sinf, "sin.approx.f32", f, float, f)
__GW_PTX1(float, __cosf, "cos.approx.f32", f, float, f)
__GW_PTX1(float, __tanhf, "tanh.approx.f32", f, float, f)
__GW_PTX1(float, __log2f, "lg2.approx.f32", f, float, f)
__GW_PTX1(float, exp2f, "ex2.approx.f32", f, float, f)
__GW_MATHS float __expf(float x) { return exp2f(x * 1.4426950408889634f); }
__GW_MATHS float __exp10f(float x) { return exp2f(x * 3.321928094887362f); }
__GW_MATHS float __logf(float x) { return __log2f(x) * 0.6931471805599453f; }
__GW_MATHS float __log10f(float x) { return __log2f(x) * 0.3010299956639812f; }
__GW_MATHS float __powf(float x, float y) { return exp2f(y * __log2f(x)); }
__GW_MATHS float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
__GW_DEVICE void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}
__GW_MATHS float __frsqrt_rn(float x) { return 1.0 / __builtin_sqrt(x); }
__GW_DEVICE float fdividef(float x, float y) { return x / y; }
