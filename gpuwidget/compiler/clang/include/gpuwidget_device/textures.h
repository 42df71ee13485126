// Fetches through texture objects, and accesses through surface objects.
#pragma once

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace __gw {
// A texel is a number, or a vector of them.
template <class T, class = void> struct Channel { typedef T type; };
template <class T> struct Channel<T, decltype(void(T::x))> { typedef decltype(T::x) type; };

template <class T, class Word> __GW_DEVICE T texel(Word r, Word g, Word b, Word a) {
  typedef typename Channel<T>::type C;
  if constexpr (sizeof(T) == sizeof(C)) return T{C(r)};
  else if constexpr (sizeof(T) == 2 * sizeof(C)) return T{C(r), C(g)};
  else return T{C(r), C(g), C(b), C(a)};
}
}

// In `place`, the texture is %4 and what follows it is counted on from there.
#define __GW_FETCH_AS(Word, c, before, type, after, place, ...)                              \
  {                                                                                          \
    Word r, g, b, a;                                                                         \
    asm(before ".v4" type after " {%0, %1, %2, %3}, " place ";"                              \
        : "=" #c(r), "=" #c(g), "=" #c(b), "=" #c(a) : "l"(texture), __VA_ARGS__);           \
    return __gw::texel<T>(r, g, b, a);                                                       \
  }
#define __GW_FETCH_BODY(...)                                                                 \
  typedef typename __gw::Channel<T>::type C;                                                 \
  if constexpr (__is_floating_point(C)) __GW_FETCH_TYPED(float, f, ".f32", __VA_ARGS__)      \
  else if constexpr (__is_signed(C)) __GW_FETCH_TYPED(int, r, ".s32", __VA_ARGS__)           \
  else __GW_FETCH_TYPED(unsigned, r, ".u32", __VA_ARGS__)
#define __GW_FETCH_TYPED(Word, c, type, before, after, ...) \
  __GW_FETCH_AS(Word, c, before, type, after, __VA_ARGS__)
#define __GW_LIST(...) __VA_ARGS__
#define __GW_ITEMS(...) __VA_ARGS__
#define __GW_FETCH(name, parameters, arguments, ...)                                         \
  template <class T> __GW_DEVICE T name(cudaTextureObject_t texture, __GW_LIST parameters) { \
    __GW_FETCH_BODY(__VA_ARGS__)                                                             \
  }                                                                                          \
  template <class T>                                                                         \
  __GW_DEVICE void name(T* to, cudaTextureObject_t texture, __GW_LIST parameters) {          \
    *to = name<T>(texture, __GW_LIST arguments);                                             \
  }

// With and without a level of detail, which is the operand numbered `level`.
#define __GW_FETCHES(name, geometry, parameters, arguments, place, level, ...)               \
  __GW_FETCH(name, parameters, arguments, "tex." geometry, ".f32", place, __VA_ARGS__)       \
  __GW_FETCH(name##Lod, (__GW_ITEMS parameters, float detail), (__GW_ITEMS arguments, detail), \
             "tex.level." geometry, ".f32", place ", %" #level, __VA_ARGS__, "f"(detail))

__GW_FETCH(tex1Dfetch, (int x), (x), "tex.1d", ".s32", "[%4, {%5}]", "r"(x))
__GW_FETCHES(tex1D, "1d", (float x), (x), "[%4, {%5}]", 6, "f"(x))
__GW_FETCHES(tex2D, "2d", (float x, float y), (x, y), "[%4, {%5, %6}]", 7, "f"(x), "f"(y))
__GW_FETCHES(tex3D, "3d", (float x, float y, float z), (x, y, z), "[%4, {%5, %6, %7, %7}]", 8,
             "f"(x), "f"(y), "f"(z))
__GW_FETCHES(texCubemap, "cube", (float x, float y, float z), (x, y, z), "[%4, {%5, %6, %7, %7}]",
             8, "f"(x), "f"(y), "f"(z))
__GW_FETCHES(tex1DLayered, "a1d", (float x, int layer), (x, layer), "[%4, {%5, %6}]", 7,
             "r"(layer), "f"(x))
__GW_FETCHES(tex2DLayered, "a2d", (float x, float y, int layer), (x, y, layer),
             "[%4, {%5, %6, %7, %7}]", 8, "r"(layer), "f"(x), "f"(y))
__GW_FETCHES(texCubemapLayered, "acube", (float x, float y, float z, int layer), (x, y, z, layer),
             "[%4, {%5, %6, %7, %8}]", 9, "r"(layer), "f"(x), "f"(y), "f"(z))
__GW_FETCH(tex1DGrad, (float x, float across, float down), (x, across, down), "tex.grad.1d", ".f32",
           "[%4, {%5}], {%6}, {%7}", "f"(x), "f"(across), "f"(down))
__GW_FETCH(tex2DGrad, (float x, float y, float2 across, float2 down), (x, y, across, down),
           "tex.grad.2d", ".f32", "[%4, {%5, %6}], {%7, %8}, {%9, %10}", "f"(x), "f"(y),
           "f"(across.x), "f"(across.y), "f"(down.x), "f"(down.y))
#define __GW_FETCH_IN_SPACE(name, geometry)                                                  \
  __GW_FETCH(name, (float x, float y, float z, float4 across, float4 down),                  \
             (x, y, z, across, down), "tex.grad." geometry, ".f32",                          \
             "[%4, {%5, %6, %7, %7}], {%8, %9, %10, %10}, {%11, %12, %13, %13}",             \
             "f"(x), "f"(y), "f"(z), "f"(across.x), "f"(across.y), "f"(across.z),            \
             "f"(down.x), "f"(down.y), "f"(down.z))
__GW_FETCH_IN_SPACE(tex3DGrad, "3d")
__GW_FETCH_IN_SPACE(texCubemapGrad, "cube")

#define __GW_GATHER(number, letter) \
  case number: { __GW_FETCH_BODY("tld4." letter ".2d", ".f32", "[%4, {%5, %6}]", "f"(x), "f"(y)) }
template <class T>
__GW_DEVICE T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
  switch (channel) {
    default: __GW_GATHER(0, "r") __GW_GATHER(1, "g") __GW_GATHER(2, "b") __GW_GATHER(3, "a")
  }
}

// A surface moves bytes, so only the size of a texel matters. Each access has four words for
// operands, of which it uses the first few, and then the surface as %4 and its coordinates.
#define __GW_SURFACE_MODES(access, ...)                                                      \
  if (mode == cudaBoundaryModeZero) access(".zero", __VA_ARGS__);                            \
  else if (mode == cudaBoundaryModeClamp) access(".clamp", __VA_ARGS__);                     \
  else access(".trap", __VA_ARGS__);
#define __GW_SURFACE_SIZES(access, ...)                                                      \
  if constexpr (sizeof(T) == 1) { __GW_SURFACE_MODES(access, ".b8", "{%0}", __VA_ARGS__) }   \
  else if constexpr (sizeof(T) == 2) { __GW_SURFACE_MODES(access, ".b16", "{%0}", __VA_ARGS__) } \
  else if constexpr (sizeof(T) == 4) { __GW_SURFACE_MODES(access, ".b32", "{%0}", __VA_ARGS__) } \
  else if constexpr (sizeof(T) == 8) { __GW_SURFACE_MODES(access, ".v2.b32", "{%0, %1}", __VA_ARGS__) } \
  else { __GW_SURFACE_MODES(access, ".v4.b32", "{%0, %1, %2, %3}", __VA_ARGS__) }
#define __GW_SURFACE_LOAD(mode, type, used, geometry, place, ...)                            \
  asm volatile("suld.b." geometry type mode " " used ", [%4, " place "];"                    \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])              \
               : "l"(surface), __VA_ARGS__ : "memory")
#define __GW_SURFACE_STORE(mode, type, used, geometry, place, ...)                           \
  asm volatile("sust.b." geometry type mode " [%4, " place "], " used ";"                    \
               :: "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]),                \
                  "l"(surface), __VA_ARGS__ : "memory")
#define __GW_MODE cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define __GW_SURFACE(name, parameters, arguments, ...)                                       \
  template <class T>                                                                         \
  __GW_DEVICE void name##read(T* to, cudaSurfaceObject_t surface, __GW_LIST parameters, __GW_MODE) { \
    unsigned words[4];                                                                       \
    __GW_SURFACE_SIZES(__GW_SURFACE_LOAD, __VA_ARGS__)                                       \
    __builtin_memcpy(to, words, sizeof(T));                                                  \
  }                                                                                          \
  template <class T>                                                                         \
  __GW_DEVICE T name##read(cudaSurfaceObject_t surface, __GW_LIST parameters, __GW_MODE) {   \
    T value;                                                                                 \
    return name##read(&value, surface, __GW_LIST arguments, mode), value;                    \
  }                                                                                          \
  template <class T>                                                                         \
  __GW_DEVICE void name##write(T value, cudaSurfaceObject_t surface, __GW_LIST parameters, __GW_MODE) { \
    unsigned words[4] = {};                                                                  \
    __builtin_memcpy(words, &value, sizeof(T));                                              \
    __GW_SURFACE_SIZES(__GW_SURFACE_STORE, __VA_ARGS__)                                      \
  }

__GW_SURFACE(surf1D, (int x), (x), "1d", "{%5}", "r"(x))
__GW_SURFACE(surf2D, (int x, int y), (x, y), "2d", "{%5, %6}", "r"(x), "r"(y))
__GW_SURFACE(surf3D, (int x, int y, int z), (x, y, z), "3d", "{%5, %6, %7, %7}",
             "r"(x), "r"(y), "r"(z))
__GW_SURFACE(surf1DLayered, (int x, int layer), (x, layer), "a1d", "{%5, %6}", "r"(layer), "r"(x))
__GW_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer), "a2d", "{%5, %6, %7, %7}",
             "r"(layer), "r"(x), "r"(y))
