// It declares the std::swap that __utility/swap.h defines.
#pragma once
#pragma clang force_cuda_host_device begin
#include_next <__type_traits/is_swappable.h>
#pragma clang force_cuda_host_device end
