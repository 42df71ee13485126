// Every name of a parameter is reserved, since a program's macros come before this in a .cpp file.
#pragma once

#define __GPUWIDGET_CALL __GPUWIDGET_INLINE cudaError_t

// A pointer of any type takes the result.
template <class _Any> __GPUWIDGET_CALL cudaMalloc(_Any** __at, size_t __n) {
  return cudaMalloc((void**)__at, __n);
}
template <class _Any>
__GPUWIDGET_CALL cudaMallocManaged(_Any** __at, size_t __n, unsigned __flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void**)__at, __n, __flags);
}
template <class _Any>
__GPUWIDGET_CALL cudaMallocPitch(_Any** __at, size_t* __pitch, size_t __w, size_t __h) {
  return cudaMallocPitch((void**)__at, __pitch, __w, __h);
}
template <class _Any> __GPUWIDGET_CALL cudaHostAlloc(_Any** __at, size_t __n, unsigned __flags) {
  return cudaHostAlloc((void**)__at, __n, __flags);
}
template <class _Any> __GPUWIDGET_CALL cudaMallocHost(_Any** __at, size_t __n, unsigned __flags = 0) {
  return cudaHostAlloc((void**)__at, __n, __flags);
}
template <class _Any>
__GPUWIDGET_CALL cudaHostGetDevicePointer(_Any** __at, void* __host, unsigned __flags) {
  return cudaHostGetDevicePointer((void**)__at, __host, __flags);
}
template <class _Any> __GPUWIDGET_CALL cudaMallocAsync(_Any** __at, size_t __n, cudaStream_t __s) {
  return cudaMallocAsync((void**)__at, __n, __s);
}
template <class _Any>
__GPUWIDGET_CALL cudaMallocAsync(_Any** __at, size_t __n, cudaMemPool_t __pool, cudaStream_t __s) {
  return cudaMallocFromPoolAsync((void**)__at, __n, __pool, __s);
}
template <class _Any>
__GPUWIDGET_CALL cudaMallocFromPoolAsync(_Any** __at, size_t __n, cudaMemPool_t __pool, cudaStream_t __s) {
  return cudaMallocFromPoolAsync((void**)__at, __n, __pool, __s);
}

// A variable is passed as itself.
template <class _Any>
__GPUWIDGET_CALL cudaMemcpyToSymbol(const _Any& __to, const void* __of, size_t __n, size_t __skip = 0,
                                    cudaMemcpyKind __kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol((const void*)&__to, __of, __n, __skip, __kind);
}
template <class _Any>
__GPUWIDGET_CALL cudaMemcpyToSymbolAsync(const _Any& __to, const void* __of, size_t __n, size_t __skip = 0,
                                         cudaMemcpyKind __kind = cudaMemcpyHostToDevice,
                                         cudaStream_t __s = 0) {
  return cudaMemcpyToSymbolAsync((const void*)&__to, __of, __n, __skip, __kind, __s);
}
template <class _Any>
__GPUWIDGET_CALL cudaMemcpyFromSymbol(void* __to, const _Any& __of, size_t __n, size_t __skip = 0,
                                      cudaMemcpyKind __kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(__to, (const void*)&__of, __n, __skip, __kind);
}
template <class _Any>
__GPUWIDGET_CALL cudaMemcpyFromSymbolAsync(void* __to, const _Any& __of, size_t __n, size_t __skip = 0,
                                           cudaMemcpyKind __kind = cudaMemcpyDeviceToHost,
                                           cudaStream_t __s = 0) {
  return cudaMemcpyFromSymbolAsync(__to, (const void*)&__of, __n, __skip, __kind, __s);
}
template <class _Any> __GPUWIDGET_CALL cudaGetSymbolAddress(void** __at, const _Any& __of) {
  return cudaGetSymbolAddress(__at, (const void*)&__of);
}
template <class _Any> __GPUWIDGET_CALL cudaGetSymbolSize(size_t* __n, const _Any& __of) {
  return cudaGetSymbolSize(__n, (const void*)&__of);
}
#define __GPUWIDGET_SYMBOL_NODE(call, parameters, ...)                                             \
  template <class _Any>                                                                              \
  __GPUWIDGET_CALL call##ToSymbol(parameters, const _Any& __to, const void* __of, size_t __n,        \
                                  size_t __skip, cudaMemcpyKind __kind) {                          \
    return call##ToSymbol(__VA_ARGS__, (const void*)&__to, __of, __n, __skip, __kind);             \
  }                                                                                                \
  template <class _Any>                                                                              \
  __GPUWIDGET_CALL call##FromSymbol(parameters, void* __to, const _Any& __of, size_t __n,            \
                                    size_t __skip, cudaMemcpyKind __kind) {                        \
    return call##FromSymbol(__VA_ARGS__, __to, (const void*)&__of, __n, __skip, __kind);           \
  }
#define __GPUWIDGET_LIST(...) __VA_ARGS__
__GPUWIDGET_SYMBOL_NODE(cudaGraphAddMemcpyNode,
                        __GPUWIDGET_LIST(cudaGraphNode_t* __node, cudaGraph_t __graph,
                                         const cudaGraphNode_t* __needs, size_t __count),
                        __node, __graph, __needs, __count)
__GPUWIDGET_SYMBOL_NODE(cudaGraphMemcpyNodeSetParams, cudaGraphNode_t __node, __node)
__GPUWIDGET_SYMBOL_NODE(cudaGraphExecMemcpyNodeSetParams,
                        __GPUWIDGET_LIST(cudaGraphExec_t __graph, cudaGraphNode_t __node), __graph, __node)

// So is a kernel.
#define __GPUWIDGET_LAUNCH(call)                                                                   \
  template <class _Any>                                                                              \
  __GPUWIDGET_CALL call(_Any* __f, dim3 __grid, dim3 __team, void** __values, size_t __shared = 0,  \
                        cudaStream_t __s = 0) {                                                    \
    return call((const void*)__f, __grid, __team, __values, __shared, __s);                       \
  }
__GPUWIDGET_LAUNCH(cudaLaunchKernel)
__GPUWIDGET_LAUNCH(cudaLaunchCooperativeKernel)
template <class... _Taken>
__GPUWIDGET_CALL __gpuwidget_launch(const cudaLaunchConfig_t* __how, const void* __f, _Taken... __values) {
  void* __pointers[] = {(void*)&__values..., 0};
  return cudaLaunchKernelExC(__how, __f, __pointers);
}
template <class... _Taken, class... _Given>
__GPUWIDGET_CALL cudaLaunchKernelEx(const cudaLaunchConfig_t* __how, void (*__f)(_Taken...), _Given&&... __values) {
  return __gpuwidget_launch<_Taken...>(__how, (const void*)__f, static_cast<_Given&&>(__values)...);
}
template <class _Any> __GPUWIDGET_CALL cudaGetKernel(cudaKernel_t* __at, _Any* __f) {
  return cudaGetKernel(__at, (const void*)__f);
}
template <class _Any> __GPUWIDGET_CALL cudaFuncGetName(const char** __at, _Any* __f) {
  return cudaFuncGetName(__at, (const void*)__f);
}
template <class _Any> __GPUWIDGET_CALL cudaFuncGetAttributes(cudaFuncAttributes* __at, _Any* __f) {
  return cudaFuncGetAttributes(__at, (const void*)__f);
}
template <class _Any>
__GPUWIDGET_CALL cudaFuncSetAttribute(_Any* __f, cudaFuncAttribute __which, int __value) {
  return cudaFuncSetAttribute((const void*)__f, __which, __value);
}
template <class _Any> __GPUWIDGET_CALL cudaFuncSetCacheConfig(_Any* __f, cudaFuncCache __value) {
  return cudaFuncSetCacheConfig((const void*)__f, __value);
}
template <class _Any> __GPUWIDGET_CALL cudaFuncSetSharedMemConfig(_Any* __f, cudaSharedMemConfig __value) {
  return cudaFuncSetSharedMemConfig((const void*)__f, __value);
}
template <class _Any>
__GPUWIDGET_CALL cudaOccupancyAvailableDynamicSMemPerBlock(size_t* __at, _Any __f, int __blocks, int __threads) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(__at, (const void*)__f, __blocks, __threads);
}
template <class _Any>
__GPUWIDGET_CALL cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* __at, _Any __f, int __threads, size_t __shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(__at, (const void*)__f, __threads, __shared);
}
template <class _Any>
__GPUWIDGET_CALL cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* __at, _Any __f, int __threads,
                                                                        size_t __shared, unsigned __flags) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(__at, (const void*)__f, __threads,
                                                                __shared, __flags);
}

// Of the sizes that keep the most threads resident, the largest.
template <class _Shared, class _Any>
__GPUWIDGET_CALL cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* __grid, int* __team, _Any __f,
                                                                _Shared __shared_for, int __limit = 0) {
  cudaFuncAttributes __facts;
  int __device = 0, __processors = 0, __most = 0;
  if (!__grid || !__team) return cudaErrorInvalidValue;
  cudaError_t __status = cudaFuncGetAttributes(&__facts, (const void*)__f);
  if (!__status) __status = cudaGetDevice(&__device);
  if (!__status) __status = cudaDeviceGetAttribute(&__processors, cudaDevAttrMultiProcessorCount, __device);
  if (__status) return __status;
  if (__limit <= 0 || __limit > __facts.maxThreadsPerBlock) __limit = __facts.maxThreadsPerBlock;
  *__grid = *__team = 0;
  for (int __size = __limit, __fit = 0; __size > 0 && !__status; __size = (__size - 1) / 32 * 32) {
    __status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&__fit, __f, __size, __shared_for(__size));
    if (__fit * __size > __most) __most = __fit * __size, *__grid = __fit * __processors, *__team = __size;
  }
  return __status;
}
template <class _Any>
__GPUWIDGET_CALL cudaOccupancyMaxPotentialBlockSize(int* __grid, int* __team, _Any __f, size_t __shared = 0,
                                                    int __limit = 0, unsigned = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
      __grid, __team, __f, [=](int) { return __shared; }, __limit);
}
#define cudaOccupancyMaxPotentialBlockSizeWithFlags cudaOccupancyMaxPotentialBlockSize

__GPUWIDGET_CALL cudaEventCreate(cudaEvent_t* __at, unsigned __flags) {
  return cudaEventCreateWithFlags(__at, __flags);
}
__GPUWIDGET_CALL cudaGraphInstantiate(cudaGraphExec_t* __at, cudaGraph_t __graph, cudaGraphNode_t*,
                                      char*, size_t) {
  return cudaGraphInstantiate(__at, __graph);
}
__GPUWIDGET_CALL cudaGraphExecUpdate(cudaGraphExec_t __old, cudaGraph_t __graph, cudaGraphNode_t* __node,
                                     cudaGraphExecUpdateResult* __result) {
  cudaGraphExecUpdateResultInfo __outcome = {};
  const cudaError_t __status = cudaGraphExecUpdate(__old, __graph, &__outcome);
  if (__node) *__node = __outcome.errorNode;
  if (__result) *__result = __outcome.result;
  return __status;
}

// A type that no texel can have gets a format that every call refuses.
template <class _Any> inline cudaChannelFormatDesc cudaCreateChannelDesc() {
  return {0, 0, 0, 0, cudaChannelFormatKindNone};
}
#define __GPUWIDGET_TEXEL(T, count, kind)                                       \
  template <> inline cudaChannelFormatDesc cudaCreateChannelDesc<T>() {         \
    const int __bits = 8 * sizeof(T) / count, __more = __bits * (count > 2);    \
    return {__bits, __bits * (count > 1), __more, __more, kind};                \
  }
#define __GPUWIDGET_TEXELS(T, name, kind)                                       \
  __GPUWIDGET_TEXEL(T, 1, kind) __GPUWIDGET_TEXEL(name##1, 1, kind)             \
  __GPUWIDGET_TEXEL(name##2, 2, kind) __GPUWIDGET_TEXEL(name##4, 4, kind)
__GPUWIDGET_TEXEL(char, 1, char(-1) < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned)
__GPUWIDGET_TEXELS(signed char, char, cudaChannelFormatKindSigned)
__GPUWIDGET_TEXELS(unsigned char, uchar, cudaChannelFormatKindUnsigned)
__GPUWIDGET_TEXELS(short, short, cudaChannelFormatKindSigned)
__GPUWIDGET_TEXELS(unsigned short, ushort, cudaChannelFormatKindUnsigned)
__GPUWIDGET_TEXELS(int, int, cudaChannelFormatKindSigned)
__GPUWIDGET_TEXELS(unsigned, uint, cudaChannelFormatKindUnsigned)
__GPUWIDGET_TEXELS(float, float, cudaChannelFormatKindFloat)
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }
