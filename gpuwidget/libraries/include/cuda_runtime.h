/* CUDA's runtime API, with the overloads that C++ has. Their code has no lines of its own, so a
   note names the line that called it. */
#pragma once
#pragma GCC system_header
#include <cuda_runtime_api.h>
#include <library_types.h>

#define __GPUWIDGET_INLINE static __inline__ __attribute__((always_inline, nodebug))

__GPUWIDGET_INLINE struct cudaExtent make_cudaExtent(size_t __w, size_t __h, size_t __d) {
  struct cudaExtent __made = {__w, __h, __d};
  return __made;
}
__GPUWIDGET_INLINE struct cudaPos make_cudaPos(size_t __x, size_t __y, size_t __z) {
  struct cudaPos __made = {__x, __y, __z};
  return __made;
}
__GPUWIDGET_INLINE struct cudaPitchedPtr make_cudaPitchedPtr(void* __at, size_t __pitch, size_t __w,
                                                             size_t __h) {
  struct cudaPitchedPtr __made = {__at, __pitch, __w, __h};
  return __made;
}

#ifdef __cplusplus
#include "gpuwidget/overloads.h"
#endif
