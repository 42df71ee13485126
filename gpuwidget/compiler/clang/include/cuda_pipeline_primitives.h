// Copies from global to shared memory that go on beside the thread.
#pragma once
#pragma clang system_header

#if __CUDA_ARCH__ >= 800
#define __GW_COPY(bytes, cache)                                                         \
  case bytes:                                                                           \
    asm volatile("cp.async." cache ".shared.global [%0], [%1], " #bytes ", %2;"         \
                 :: "r"((unsigned)__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)), \
                    "r"(unsigned(bytes - zeros)) : "memory");                           \
    return;
__GW_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
  switch (bytes) { __GW_COPY(4, "ca") __GW_COPY(8, "ca") __GW_COPY(16, "cg") }
  __trap();
}
__GW_DEVICE void __pipeline_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// The instruction takes a constant. To wait for more than was asked is always right.
#define __GW_WAIT(count) \
  if (pending >= count) { asm volatile("cp.async.wait_group " #count ";" ::: "memory"); return; }
__GW_DEVICE void __pipeline_wait_prior(size_t pending) {
  __GW_WAIT(8) __GW_WAIT(7) __GW_WAIT(6) __GW_WAIT(5) __GW_WAIT(4)
  __GW_WAIT(3) __GW_WAIT(2) __GW_WAIT(1) __GW_WAIT(0)
}
#else
__GW_DEVICE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
  memcpy(to, from, bytes - zeros);
  memset((char*)to + bytes - zeros, 0, zeros);
}
__GW_DEVICE void __pipeline_commit() {}
__GW_DEVICE void __pipeline_wait_prior(size_t) {}
#endif
