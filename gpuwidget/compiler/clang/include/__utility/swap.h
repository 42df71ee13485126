// libc++'s own, made callable from a kernel.
#pragma once
#pragma clang force_cuda_host_device begin
#include_next <__utility/swap.h>
#pragma clang force_cuda_host_device end
