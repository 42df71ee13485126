/* Outside a .cu file, only the type is known, which is enough to pass such numbers on. */
#pragma once

#ifdef __CUDACC__
#include_next <cuda_fp16.h>
#else
typedef struct __half { unsigned short __x; } __half, half;
#endif
