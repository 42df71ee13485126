// CUDA's functions that C lacks, each in terms of those that C has, and computed in double.
#pragma once

namespace __gw {
constexpr double pi __attribute__((nodebug)) = 3.141592653589793;
constexpr double root_of_pi __attribute__((nodebug)) = 1.772453850905516;
constexpr double root_of_half __attribute__((nodebug)) = 0.7071067811865476;

// The sine of x + quarters / 2 half turns. Whole quarters are taken out first, which is exact.
__GW_DEVICE double sine_of_half_turns(double x, int quarters) {
  const double within_turn = fmod(x, 2.0), whole = rint(2 * within_turn);
  const double angle = pi * (within_turn - whole / 2);
  const int quadrant = __double2int_rn(whole) + quarters;
  const double size = quadrant & 1 ? cos(angle) : sin(angle);
  return size == 0 ? (quarters ? 0.0 : copysign(0.0, x)) : quadrant & 2 ? -size : size;
}

// exp(x * x) * erfc(x). Where erfc would underflow, its continued fraction has converged.
__GW_DEVICE double scaled_erfc(double x) {
  if (x > 20) {
    double tail = x;
    for (int term = 12; term > 0; --term) tail = x + 0.5 * term / tail;
    return 1 / root_of_pi / tail;
  }
  const double square = __dmul_rn(x, x), rounded = exp(square) * erfc(x);
  return isinf(rounded) ? rounded : fma(rounded, fma(x, x, -square), rounded);
}

// The x >= 0 whose erf is `value` and whose erfc is `rest`, by Newton's method on the smaller.
__GW_DEVICE double root_of_erf(double value, double rest) {
  if (!(rest > 0)) return rest == 0 ? __builtin_inf() : nan("");
  const bool is_small = value < 0.5;
  double x = is_small ? value : sqrt(-log(rest));
  for (int step = 0; step < 6; ++step) {
    const double scaled = scaled_erfc(x);
    x += root_of_pi / 2 *
         (is_small ? (value - erf(x)) * exp(x * x) : (log(scaled) - log(rest) - x * x) * scaled);
  }
  return x;
}
__GW_DEVICE double inverse_erfc(double y) {
  return copysign(root_of_erf(fabs(1 - y), y > 1 ? 2 - y : y), 1 - y);
}

// The product that scales x is rounded, and in the tail that error would grow with x squared.
__GW_DEVICE double normal_cdf(double x) {
  const double z = __dmul_rn(-x, root_of_half), rounded = 0.5 * erfc(z);
  const double lost = fma(-x, root_of_half, -z) + x * 4.833646656726457e-17;
  return z > 1 && z < 30 ? rounded - 2 * z * lost * rounded : rounded;
}
}

#define __GW_IN_DOUBLE(name, formula)                            \
  __GW_MATHS double name(double x) { return formula; }           \
  __GW_MATHS float name##f(float x) { return name((double)x); }  \
  __GW_OVERLOADS1(name)
__GW_IN_DOUBLE(sinpi, __gw::sine_of_half_turns(x, 0))
__GW_IN_DOUBLE(cospi, __gw::sine_of_half_turns(x, 1))
__GW_IN_DOUBLE(rcbrt, 1 / cbrt(x))
__GW_IN_DOUBLE(erfcx, __gw::scaled_erfc(x))
__GW_IN_DOUBLE(erfinv, copysign(__gw::root_of_erf(fabs(x), 1 - fabs(x)), x))
__GW_IN_DOUBLE(erfcinv, __gw::inverse_erfc(x))
__GW_IN_DOUBLE(normcdf, __gw::normal_cdf(x))
__GW_IN_DOUBLE(normcdfinv, 0 - __gw::inverse_erfc(2 * x) / __gw::root_of_half)
__GW_FUNCTION1(exp10, powf(10, x), pow(10.0, x))
__GW_FUNCTION2(rhypot, 1 / hypot((double)x, (double)y), 1 / hypot(x, y))

#define __GW_LENGTHS(T, f)                                                                    \
  __GW_DEVICE void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
  __GW_DEVICE T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                    \
  __GW_DEVICE T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }     \
  __GW_DEVICE T rnorm3d##f(T x, T y, T z) { return rhypot(hypot(x, y), z); }                  \
  __GW_DEVICE T rnorm4d##f(T x, T y, T z, T w) { return rhypot(hypot(x, y), hypot(z, w)); }   \
  __GW_DEVICE T norm##f(int count, const T* parts) {                                          \
    double length = 0;                                                                        \
    for (int at = 0; at < count; ++at) length = hypot(length, (double)parts[at]);             \
    return length;                                                                            \
  }                                                                                           \
  __GW_DEVICE T rnorm##f(int count, const T* parts) { return 1 / norm##f(count, parts); }
__GW_LENGTHS(float, f) __GW_LENGTHS(double, )
