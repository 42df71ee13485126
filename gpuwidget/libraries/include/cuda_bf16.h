/* Outside a .cu file, only the type is known, which is enough to pass such numbers on. */
#pragma once

#ifdef __CUDACC__
#include_next <cuda_bf16.h>
#else
typedef struct __nv_bfloat16 { unsigned short __x; } __nv_bfloat16, nv_bfloat16;
#endif
