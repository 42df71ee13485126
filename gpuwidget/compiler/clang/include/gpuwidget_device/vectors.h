// float4 and its like, with the alignments that the programming guide lists, and dim3.
#pragma once

#define __GW_VECTOR4(name, T, bytes)                                                  \
  struct __align__(bytes) name { T x, y, z, w; };                                     \
  __GW_BOTH constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

#define __GW_VECTORS(name, T)                                                         \
  struct name##1 { T x; };                                                            \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                \
  struct name##3 { T x, y, z; };                                                      \
  __GW_BOTH constexpr name##1 make_##name##1(T x) { return {x}; }                     \
  __GW_BOTH constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }             \
  __GW_BOTH constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }     \
  __GW_VECTOR4(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

#define __GW_WIDE_VECTORS(name, T) \
  __GW_VECTORS(name, T) __GW_VECTOR4(name##4_16a, T, 16) __GW_VECTOR4(name##4_32a, T, 32)

__GW_VECTORS(char, signed char)
__GW_VECTORS(uchar, unsigned char)
__GW_VECTORS(short, short)
__GW_VECTORS(ushort, unsigned short)
__GW_VECTORS(int, int)
__GW_VECTORS(uint, unsigned int)
__GW_VECTORS(float, float)
__GW_WIDE_VECTORS(long, long)
__GW_WIDE_VECTORS(ulong, unsigned long)
__GW_WIDE_VECTORS(longlong, long long)
__GW_WIDE_VECTORS(ulonglong, unsigned long long)
__GW_WIDE_VECTORS(double, double)

struct dim3 {
  unsigned int x, y, z;
  __GW_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __GW_BOTH constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  __GW_BOTH constexpr operator uint3() const { return {x, y, z}; }
};
