// Prefix sums over a tile or a coalesced group, and the operations that they and reduce() take.
#pragma once
#pragma clang system_header

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define __GW_OPERATION(name, formula) \
  template <class T> struct name { __GW_DEVICE T operator()(T a, T b) const { return formula; } };
__GW_OPERATION(plus, a + b)
__GW_OPERATION(less, b < a ? b : a)
__GW_OPERATION(greater, a < b ? b : a)
__GW_OPERATION(bit_and, a & b)
__GW_OPERATION(bit_or, a | b)
__GW_OPERATION(bit_xor, a ^ b)

template <class Group, class T, class Operation = plus<T>>
__GW_DEVICE T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T before = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = operation(before, value);
  }
  return value;
}

template <class Group, class T, class Operation = plus<T>>
__GW_DEVICE T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() ? before : T{};
}

}
