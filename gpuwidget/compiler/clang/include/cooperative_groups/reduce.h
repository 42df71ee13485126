// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once
#pragma clang system_header

#include "scan.h"

namespace cooperative_groups {

template <unsigned Size, class T, class Operation>
__GW_DEVICE T reduce(const thread_block_tile<Size>& tile, T value, Operation operation) {
#pragma unroll
  for (unsigned flipped = Size / 2; flipped; flipped /= 2)
    value = operation(value, tile.shfl_xor(value, flipped));
  return value;
}

template <class T, class Operation>
__GW_DEVICE T reduce(const coalesced_group& group, T value, Operation operation) {
  return group.shfl(inclusive_scan(group, value, operation), group.size() - 1);
}

}
