// The atomic functions, for the device and with the endings _block and _system.
#pragma once

// With a built-in, LLVM learns which memory it is. Those with a scope are not all there.
#define __GW_ATOMIC_IN(end, name, text, T, c)                                            \
  __GW_DEVICE T name##end(T* at, T value) {                                              \
    T old;                                                                               \
    asm volatile("atom" text " %0, [%1], %2;" : "=" #c(old) : "l"(at), #c(value) : "memory"); \
    return old;                                                                          \
  }
#define __GW_ATOMIC(name, operation, T, c, builtin, Word)                                \
  __GW_ATOMIC_IN(_block, name, ".cta" operation, T, c)                                   \
  __GW_ATOMIC_IN(_system, name, ".sys" operation, T, c)                                  \
  __GW_DEVICE T name(T* at, T value) {                                                   \
    return __builtin_bit_cast(T, __nvvm_atom_##builtin((Word*)at, __builtin_bit_cast(Word, value))); \
  }

// `w` ends the name of a built-in for Word, and `t` that of one for T.
#define __GW_ATOMIC_INTEGER(T, t, Word, w, c, sign, bits)                                \
  __GW_ATOMIC(atomicMin, ".min." sign bits, T, c, min_gen_##t, T)                        \
  __GW_ATOMIC(atomicMax, ".max." sign bits, T, c, max_gen_##t, T)                        \
  __GW_ATOMIC(atomicAnd, ".and.b" bits, T, c, and_gen_##w, Word)                         \
  __GW_ATOMIC(atomicOr, ".or.b" bits, T, c, or_gen_##w, Word)                            \
  __GW_ATOMIC(atomicXor, ".xor.b" bits, T, c, xor_gen_##w, Word)
#define __GW_ATOMIC_WORD(T, t, Word, w, c, sign, bits)                                   \
  __GW_ATOMIC_INTEGER(T, t, Word, w, c, sign, bits)                                      \
  __GW_ATOMIC(atomicAdd, ".add.u" bits, T, c, add_gen_##w, Word)                         \
  __GW_ATOMIC(atomicExch, ".exch.b" bits, T, c, xchg_gen_##w, Word)
__GW_ATOMIC_WORD(int, i, int, i, r, "s", "32")
__GW_ATOMIC_WORD(unsigned, ui, int, i, r, "u", "32")
__GW_ATOMIC_WORD(unsigned long long, ull, long long, ll, l, "u", "64")
__GW_ATOMIC_INTEGER(long long, ll, long long, ll, l, "s", "64")
__GW_ATOMIC(atomicInc, ".inc.u32", unsigned, r, inc_gen_ui, unsigned)
__GW_ATOMIC(atomicDec, ".dec.u32", unsigned, r, dec_gen_ui, unsigned)
__GW_ATOMIC(atomicAdd, ".add.f32", float, f, add_gen_f, float)
__GW_ATOMIC(atomicAdd, ".add.f64", double, d, add_gen_d, double)
__GW_ATOMIC(atomicExch, ".exch.b32", float, f, xchg_gen_i, int)

// LLVM's own compare-and-swap comes with a fence, which would hide a missing one.
#define __GW_SWAP_IN(scope, name, operation, T, c)                                       \
  __GW_DEVICE T name(T* at, T expected, T value) {                                       \
    T old;                                                                               \
    asm volatile("atom" scope operation " %0, [%1], %2, %3;"                             \
                 : "=" #c(old) : "l"(at), #c(expected), #c(value) : "memory");           \
    return old;                                                                          \
  }
#define __GW_ATOMICS(scope, end)                                                         \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b16", unsigned short, h)                     \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b32", int, r)                                \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b32", unsigned, r)                           \
  __GW_SWAP_IN(scope, atomicCAS##end, ".cas.b64", unsigned long long, l)                 \
  __GW_DEVICE int atomicSub##end(int* at, int value) { return atomicAdd##end(at, 0u - value); } \
  __GW_DEVICE unsigned atomicSub##end(unsigned* at, unsigned value) {                    \
    return atomicAdd##end(at, 0u - value);                                               \
  }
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
