// threadIdx and its like. Each member is a property, whose use reads a special register.
#pragma once

#define __GW_AXIS(source, axis)                                                             \
  static __GW_DEVICE unsigned read_##axis() { return __nvvm_read_ptx_sreg_##source##_##axis(); } \
  __declspec(property(get = read_##axis)) unsigned axis;

#define __GW_INDEX(name, source)                                                     \
  struct __##name {                                                                  \
    __GW_AXIS(source, x) __GW_AXIS(source, y) __GW_AXIS(source, z)                   \
    __GW_DEVICE operator uint3() const { return {x, y, z}; }                         \
    __GW_DEVICE operator dim3() const { return {x, y, z}; }                          \
  };                                                                                 \
  static constexpr __##name name __attribute__((nodebug)){};

__GW_INDEX(threadIdx, tid)
__GW_INDEX(blockIdx, ctaid)
__GW_INDEX(blockDim, ntid)
__GW_INDEX(gridDim, nctaid)

static constexpr int warpSize __attribute__((nodebug)) = 32;
