// Fences, address spaces, and loads and stores with a hint for the cache.
#pragma once

__GW_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
__GW_DEVICE void __threadfence() { __nvvm_membar_gl(); }
__GW_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }

#define __GW_SPACE(Name, name, test, number)                                            \
  __GW_DEVICE unsigned __is##Name(const void* at) { return __nvvm_isspacep_##test(at); } \
  __GW_DEVICE size_t __cvta_generic_to_##name(const void* at) {                         \
    return (size_t)(const void __attribute__((address_space(number)))*)at;              \
  }                                                                                     \
  __GW_DEVICE void* __cvta_##name##_to_generic(size_t at) {                             \
    return (void*)(void __attribute__((address_space(number)))*)at;                     \
  }
__GW_SPACE(Global, global, global, 1)
__GW_SPACE(Shared, shared, shared, 3)
__GW_SPACE(Constant, constant, const, 4)
__GW_SPACE(Local, local, local, 5)

namespace __gw {
// A value travels in one access of its own size, as the instruction's type and registers have it.
template <size_t Bytes> struct Hinted;
struct __align__(16) Quad { unsigned long long low, high; };
}
#define __GW_HINTED_LOAD(hint, Word, Register, type, places, ...)                       \
  static __GW_DEVICE Word load_##hint(const void* at) {                                 \
    Register word;                                                                      \
    asm volatile("ld.global." #hint type places : __VA_ARGS__                           \
                 : "l"(__cvta_generic_to_global(at)) : "memory");                       \
    return (Word)word;                                                                  \
  }
#define __GW_HINTED_STORE(hint, Word, Register, type, places, ...)                      \
  static __GW_DEVICE void store_##hint(void* at, Register word) {                       \
    asm volatile("st.global." #hint type places                                         \
                 :: "l"(__cvta_generic_to_global(at)), __VA_ARGS__ : "memory");         \
  }
#define __GW_EACH_LOAD(define, ...)                                                     \
  define(nc, __VA_ARGS__) define(ca, __VA_ARGS__) define(cg, __VA_ARGS__)               \
  define(cs, __VA_ARGS__) define(lu, __VA_ARGS__) define(cv, __VA_ARGS__)
#define __GW_EACH_STORE(define, ...)                                                    \
  define(wb, __VA_ARGS__) define(cg, __VA_ARGS__) define(cs, __VA_ARGS__) define(wt, __VA_ARGS__)
#define __GW_HINTED(W, Register, type, c)                                               \
  template <> struct __gw::Hinted<sizeof(W)> {                                          \
    typedef W Word;                                                                     \
    __GW_EACH_LOAD(__GW_HINTED_LOAD, W, Register, type, " %0, [%1];", "=" #c(word))     \
    __GW_EACH_STORE(__GW_HINTED_STORE, W, Register, type, " [%0], %1;", #c(word))       \
  };
__GW_HINTED(unsigned char, unsigned short, ".u8", h)
__GW_HINTED(unsigned short, unsigned short, ".b16", h)
__GW_HINTED(unsigned, unsigned, ".b32", r)
__GW_HINTED(unsigned long long, unsigned long long, ".b64", l)
template <> struct __gw::Hinted<16> {
  typedef Quad Word;
  __GW_EACH_LOAD(
      __GW_HINTED_LOAD, Quad, Quad, ".v2.b64", " {%0, %1}, [%2];", "=l"(word.low), "=l"(word.high))
  __GW_EACH_STORE(
      __GW_HINTED_STORE, Quad, Quad, ".v2.b64", " [%0], {%1, %2};", "l"(word.low), "l"(word.high))
};

#define __GW_LOAD(hint, prefix)                                                         \
  template <class T, class = typename __gw::only_if<sizeof(T) == alignof(T)>::type>     \
  __GW_DEVICE T prefix##hint(const T* at) {                                             \
    return __builtin_bit_cast(T, __gw::Hinted<sizeof(T)>::load_##hint(at));             \
  }
#define __GW_STORE(hint, prefix)                                                        \
  template <class T, class = typename __gw::only_if<sizeof(T) == alignof(T)>::type>     \
  __GW_DEVICE void prefix##hint(T* at, __gw::given<T> value) {                          \
    typedef __gw::Hinted<sizeof(T)> Access;                                             \
    Access::store_##hint(at, __builtin_bit_cast(typename Access::Word, value));         \
  }
__GW_EACH_LOAD(__GW_LOAD, __ld)
__GW_EACH_STORE(__GW_STORE, __st)
template <class T> __GW_DEVICE auto __ldg(const T* at) -> decltype(__ldnc(at)) { return __ldnc(at); }
