/* Complex numbers as cuBLAS, cuFFT and cuSPARSE take them. */
#pragma once
#pragma GCC system_header
#include <math.h>
#include <vector_types.h>

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __GPUWIDGET_SHARED __host__ __device__ static __inline__ __attribute__((nodebug))
#define __GPUWIDGET_COMPLEX(C, T, f)                                                       \
  __GPUWIDGET_SHARED C make_##C(T __re, T __im) { C __z = {__re, __im}; return __z; }      \
  __GPUWIDGET_SHARED T cuCreal##f(C __z) { return __z.x; }                                 \
  __GPUWIDGET_SHARED T cuCimag##f(C __z) { return __z.y; }                                 \
  __GPUWIDGET_SHARED T cuCabs##f(C __z) { return hypot##f(__z.x, __z.y); }                 \
  __GPUWIDGET_SHARED C cuConj##f(C __z) { return make_##C(__z.x, -__z.y); }                \
  __GPUWIDGET_SHARED C cuCadd##f(C __a, C __b) { return make_##C(__a.x + __b.x, __a.y + __b.y); } \
  __GPUWIDGET_SHARED C cuCsub##f(C __a, C __b) { return make_##C(__a.x - __b.x, __a.y - __b.y); } \
  __GPUWIDGET_SHARED C cuCmul##f(C __a, C __b) {                                           \
    return make_##C(__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x);         \
  }                                                                                        \
  __GPUWIDGET_SHARED C cuCfma##f(C __a, C __b, C __c) { return cuCadd##f(cuCmul##f(__a, __b), __c); } \
  /* By way of the divisor's direction, since the square of its length may overflow. */   \
  __GPUWIDGET_SHARED C cuCdiv##f(C __a, C __b) {                                           \
    const T __length = cuCabs##f(__b);                                                     \
    const C __turned = cuCmul##f(__a, make_##C(__b.x / __length, -__b.y / __length));      \
    return make_##C(__turned.x / __length, __turned.y / __length);                         \
  }
__GPUWIDGET_COMPLEX(cuFloatComplex, float, f)
__GPUWIDGET_COMPLEX(cuDoubleComplex, double, )

#define make_cuComplex make_cuFloatComplex
__GPUWIDGET_SHARED cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __z) {
  return make_cuDoubleComplex(__z.x, __z.y);
}
__GPUWIDGET_SHARED cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __z) {
  return make_cuFloatComplex((float)__z.x, (float)__z.y);
}
