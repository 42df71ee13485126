// Cooperative groups: a block, a grid, a tile of up to a warp, and the lanes that run together.
#pragma once
#pragma clang system_header

namespace __gw {
__GW_DEVICE unsigned flat(dim3 index, dim3 sizes) {
  return (index.z * sizes.y + index.y) * sizes.x + index.x;
}
__GW_DEVICE unsigned volume(dim3 sizes) { return sizes.x * sizes.y * sizes.z; }
__GW_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }
__GW_DEVICE unsigned rank_among(unsigned lanes) {
  return __popc(lanes & __nvvm_read_ptx_sreg_lanemask_lt());
}
// The lanes of this thread's tile, when a warp is cut into tiles of that size.
__GW_DEVICE unsigned tile_lanes(unsigned size) { return ~0u >> (32 - size) << (lane() & -size); }

// Any value crosses a warp a word at a time.
template <class T> __GW_DEVICE T from_lane(unsigned lanes, const T& value, unsigned source) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int& word : words) word = __shfl_sync(lanes, word, source);
  T result = value;
  __builtin_memcpy((void*)&result, words, sizeof(T));
  return result;
}

// What tiles and coalesced groups share. `Group` has __lanes(), __lane_of(rank) and __ranks(lanes).
template <class Group> class WithinWarp {
  __GW_DEVICE const Group& group() const { return static_cast<const Group&>(*this); }
  __GW_DEVICE unsigned lanes() const { return group().__lanes(); }

 public:
  __GW_DEVICE void sync() const { __syncwarp(lanes()); }
  __GW_DEVICE int any(int vote) const { return __any_sync(lanes(), vote); }
  __GW_DEVICE int all(int vote) const { return __all_sync(lanes(), vote); }
  __GW_DEVICE unsigned ballot(int vote) const {
    return group().__ranks(__ballot_sync(lanes(), vote));
  }
  template <class T> __GW_DEVICE unsigned match_any(T value) const {
    return group().__ranks(__match_any_sync(lanes(), value));
  }
  template <class T> __GW_DEVICE unsigned match_all(T value, int& agree) const {
    return group().__ranks(__match_all_sync(lanes(), value, &agree));
  }
  template <class T> __GW_DEVICE T shfl(T value, unsigned rank) const {
    return from_lane(lanes(), value, group().__lane_of(rank % group().size()));
  }
  template <class T> __GW_DEVICE T shfl_down(T value, unsigned delta) const {
    const unsigned rank = group().thread_rank();
    return shfl(value, rank + delta < group().size() ? rank + delta : rank);
  }
  template <class T> __GW_DEVICE T shfl_up(T value, unsigned delta) const {
    const unsigned rank = group().thread_rank();
    return shfl(value, rank >= delta ? rank - delta : rank);
  }
};
}

namespace cooperative_groups {

// A block, or some lanes of one warp.
class thread_group {
 public:
  __GW_DEVICE explicit thread_group(unsigned lanes) : __mask(lanes) {}
  __GW_DEVICE void sync() const { __mask ? __syncwarp(__mask) : __syncthreads(); }
  __GW_DEVICE unsigned long long size() const {
    return __mask ? __popc(__mask) : __gw::volume(blockDim);
  }
  __GW_DEVICE unsigned long long num_threads() const { return size(); }
  __GW_DEVICE unsigned long long thread_rank() const {
    return __mask ? __gw::rank_among(__mask) : __gw::flat(threadIdx, blockDim);
  }
  // None for a block.
  unsigned __mask;
};

class thread_block : public thread_group {
  __GW_DEVICE thread_block() : thread_group(0) {}
  friend __device__ thread_block this_thread_block();

 public:
  static __GW_DEVICE void sync() { __syncthreads(); }
  static __GW_DEVICE unsigned size() { return __gw::volume(blockDim); }
  static __GW_DEVICE unsigned num_threads() { return size(); }
  static __GW_DEVICE unsigned thread_rank() { return __gw::flat(threadIdx, blockDim); }
  static __GW_DEVICE dim3 group_index() { return blockIdx; }
  static __GW_DEVICE dim3 thread_index() { return threadIdx; }
  static __GW_DEVICE dim3 group_dim() { return blockDim; }
  static __GW_DEVICE dim3 dim_threads() { return blockDim; }
};
__GW_DEVICE thread_block this_thread_block() { return {}; }

class grid_group {
  // A cooperative launch leaves the address of two words in these registers. The second is ours.
  static __GW_DEVICE unsigned* words() {
    unsigned high, low;
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    return (unsigned*)((unsigned long long)high << 32 | low);
  }

 public:
  __GW_DEVICE bool is_valid() const { return words() != nullptr; }
  // The blocks' shares add up to the top bit, which so flips once all have come.
  __GW_DEVICE void sync() const {
    if (!is_valid()) __trap();
    __syncthreads();
    if (thread_block::thread_rank() == 0) {
      const unsigned top = 1u << 31, share = block_rank() ? 1 : top - (num_blocks() - 1);
      __threadfence();
      const unsigned before = atomicAdd(words() + 1, share);
      for (unsigned now = before; !((now ^ before) & top);)
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(words() + 1) : "memory");
    }
    __syncthreads();
  }
  static __GW_DEVICE unsigned long long num_blocks() {
    return (unsigned long long)gridDim.x * gridDim.y * gridDim.z;
  }
  static __GW_DEVICE unsigned long long block_rank() {
    return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static __GW_DEVICE unsigned long long size() { return num_blocks() * thread_block::size(); }
  static __GW_DEVICE unsigned long long num_threads() { return size(); }
  static __GW_DEVICE unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __GW_DEVICE dim3 group_dim() { return gridDim; }
  static __GW_DEVICE dim3 dim_blocks() { return gridDim; }
  static __GW_DEVICE dim3 block_index() { return blockIdx; }
};
__GW_DEVICE grid_group this_grid() { return {}; }

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_block_tile<Size> {
 public:
  using thread_block_tile<Size>::thread_block_tile;
};

template <unsigned Size>
class thread_block_tile<Size, void> : public __gw::WithinWarp<thread_block_tile<Size>> {
  static_assert(Size && !(Size & (Size - 1)), "The size of a tile must be a power of two.");
  static_assert(Size <= 32, "With Clang a tile has at most 32 threads. A larger one needs NVRTC.");
  unsigned rank_, count_;

 public:
  __GW_DEVICE thread_block_tile(unsigned rank, unsigned count) : rank_(rank), count_(count) {}
  __GW_DEVICE operator thread_group() const { return thread_group(__lanes()); }
  static __GW_DEVICE constexpr unsigned size() { return Size; }
  static __GW_DEVICE constexpr unsigned num_threads() { return Size; }
  static __GW_DEVICE unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  __GW_DEVICE unsigned meta_group_rank() const { return rank_; }
  __GW_DEVICE unsigned meta_group_size() const { return count_; }
  template <class T> __GW_DEVICE T shfl_xor(T value, unsigned flipped) const {
    return this->shfl(value, thread_rank() ^ flipped);
  }

  static __GW_DEVICE unsigned __lanes() { return __gw::tile_lanes(Size); }
  static __GW_DEVICE unsigned __lane_of(unsigned rank) { return (__gw::lane() & -Size) + rank; }
  static __GW_DEVICE unsigned __ranks(unsigned lanes) { return (lanes & __lanes()) >> __lane_of(0); }
};

template <unsigned Size, class Parent>
__GW_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {unsigned(parent.thread_rank() / Size), unsigned((parent.size() + Size - 1) / Size)};
}
__GW_DEVICE thread_block_tile<1> this_thread() { return {0, 1}; }

class coalesced_group : public __gw::WithinWarp<coalesced_group> {
  unsigned lanes_, rank_, count_;

 public:
  __GW_DEVICE explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned count = 1)
      : lanes_(lanes), rank_(rank), count_(count) {}
  __GW_DEVICE operator thread_group() const { return thread_group(lanes_); }
  __GW_DEVICE unsigned size() const { return __popc(lanes_); }
  __GW_DEVICE unsigned num_threads() const { return size(); }
  __GW_DEVICE unsigned thread_rank() const { return __gw::rank_among(lanes_); }
  __GW_DEVICE unsigned meta_group_rank() const { return rank_; }
  __GW_DEVICE unsigned meta_group_size() const { return count_; }

  __GW_DEVICE unsigned __lanes() const { return lanes_; }
  __GW_DEVICE unsigned __lane_of(unsigned rank) const { return __fns(lanes_, 0, rank + 1); }
  __GW_DEVICE unsigned __ranks(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> __lane_of(rank) & 1) << rank;
    return ranks;
  }
};
__GW_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <class Group, class Label>
__GW_DEVICE coalesced_group labeled_partition(const Group& parent, Label label) {
  const unsigned all = parent.__lanes(), lanes = __match_any_sync(all, (unsigned long long)label);
  const unsigned first = __ffs(lanes) - 1, leaders = __ballot_sync(all, __gw::lane() == first);
  return coalesced_group(lanes, __popc(leaders & ((1u << first) - 1)), __popc(leaders));
}
template <class Group> __GW_DEVICE coalesced_group binary_partition(const Group& parent, bool side) {
  const unsigned all = parent.__lanes(), chosen = __ballot_sync(all, side);
  return coalesced_group(side ? chosen : all & ~chosen, side, 2);
}
__GW_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  return labeled_partition(parent, parent.thread_rank() / size);
}
__GW_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1))) __trap();
  if (parent.__mask) return tiled_partition(coalesced_group(parent.__mask), size);
  const unsigned left = thread_block::size() - (thread_block::thread_rank() & -32);
  return thread_group(__gw::tile_lanes(size) & ~0u >> (32 - min(left, 32u)));
}

template <class Group> __GW_DEVICE void sync(const Group& group) { group.sync(); }
template <class Group> __GW_DEVICE auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> __GW_DEVICE auto group_size(const Group& group) { return group.size(); }

}
