// The atomic functions. They are written as instructions, since LLVM's own would add fences.
#pragma once

#define __GW_ATOMIC_IN(scope, name, operation, T, c)                                     \
  __GW_DEVICE T name(T* at, T value) {                                                   \
    T old;                                                                               \
    asm volatile("atom" scope operation " %0, [%1], %2;"                                 \
                 : "=" #c(old) : "l"(at), #c(value) : "memory");                         \
    return old;                                                                          \
  }
#define __GW_SWAP_IN(scope, name, operation, T, c)                                       \
  __GW_DEVICE T name(T* at, T expected, T value) {                                       \
    T old;                                                                               \
    asm volatile("atom" scope operation " %0, [%1], %2, %3;"                             \
                 : "=" #c(old) : "l"(at), #c(expected), #c(value) : "memory");           \
    return old;                                                                          \
  }
#define __GW_SUBTRACT_IN(scope, name, adding, T) \
  __GW_DEVICE T name(T* at, T value) { return adding(at, (T)(0u - value)); }

#define __GW_ATOMIC_INTEGER(scope, end, T, c, bits, sign)                                \
  __GW_ATOMIC_IN(scope, atomicMin##end, ".min." sign bits, T, c)                         \
  __GW_ATOMIC_IN(scope, atomicMax##end, ".max." sign bits, T, c)                         \
  __GW_ATOMIC_IN(scope, atomicAnd##end, ".and.b" bits, T, c)                             \
  __GW_ATOMIC_IN(scope, atomicOr##end, ".or.b" bits, T, c)                               \
  __GW_ATOMIC_IN(scope, atomicXor##end, ".xor.b" bits, T, c)
#define __GW_ATOMIC_WORD(scope, end, T, c, bits, sign)                                   \
  __GW_ATOMIC_INTEGER(scope, end, T, c, bits, sign)                                      \
  __GW_ATOMIC_IN(scope, atomicAdd##end, ".add.u" bits, T, c)                             \
  __GW_ATOMIC_IN(scope, atomicExch##end, ".exch.b" bits, T, c)                           \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b" bits, T, c)

#define __GW_ATOMICS(scope, end)                                                         \
  __GW_ATOMIC_WORD(scope, end, int, r, "32", "s")                                        \
  __GW_ATOMIC_WORD(scope, end, unsigned, r, "32", "u")                                   \
  __GW_ATOMIC_WORD(scope, end, unsigned long long, l, "64", "u")                         \
  __GW_ATOMIC_INTEGER(scope, end, long long, l, "64", "s")                               \
  __GW_SUBTRACT_IN(scope, atomicSub##end, atomicAdd##end, int)                           \
  __GW_SUBTRACT_IN(scope, atomicSub##end, atomicAdd##end, unsigned)                      \
  __GW_ATOMIC_IN(scope, atomicInc##end, ".inc.u32", unsigned, r)                         \
  __GW_ATOMIC_IN(scope, atomicDec##end, ".dec.u32", unsigned, r)                         \
  __GW_ATOMIC_IN(scope, atomicAdd##end, ".add.f32", float, f)                            \
  __GW_ATOMIC_IN(scope, atomicAdd##end, ".add.f64", double, d)                           \
  __GW_ATOMIC_IN(scope, atomicExch##end, ".exch.b32", float, f)                          \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b16", unsigned short, h)

__GW_ATOMICS("", )
__GW_ATOMICS(".cta", _block)
__GW_ATOMICS(".sys", _system)

// For the 16-bit floats, which have headers of their own.
#define __GW_ATOMIC_PACKED(T, type, Bits, c)                                             \
  __GW_DEVICE T atomicAdd(T* at, T value) {                                              \
    Bits old;                                                                            \
    asm volatile("atom.add.noftz." type " %0, [%1], %2;"                                 \
                 : "=" #c(old) : "l"(at), #c(__builtin_bit_cast(Bits, value)) : "memory"); \
    return __builtin_bit_cast(T, old);                                                   \
  }
