// The part of C's library that a kernel has. A host's own declarations are overloads of these.
#pragma once

extern "C" {
__device__ int printf(const char* format, ...) __attribute__((format(printf, 1, 2)));
__device__ void* malloc(size_t bytes) __attribute__((nothrow, malloc));
__device__ void free(void* pointer) __attribute__((nothrow));
__device__ void __assertfail(
    const char* condition, const char* file, unsigned line, const char* function, size_t char_size);
}

__GW_DEVICE void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
__GW_DEVICE void* memset(void* to, int byte, size_t bytes) {
  return __builtin_memset(to, byte, bytes);
}

// The assert() of each C library calls a function of its own: Linux's, Apple's, then Windows'.
__GW_DEVICE void __assert_fail(const char* text, const char* file, int line, const char* function) {
  __assertfail(text, file, line, function, 1);
}
__GW_DEVICE void __assert_rtn(const char* function, const char* file, int line, const char* text) {
  __assertfail(text, file, line, function, 1);
}
__GW_DEVICE void _assert(const char* text, const char* file, unsigned line) {
  __assertfail(text, file, line, "", 1);
}

#ifndef __GW_HAS_HOST_CODE
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#endif

__GW_DEVICE void* operator new(size_t bytes) { return malloc(bytes); }
__GW_DEVICE void* operator new[](size_t bytes) { return malloc(bytes); }
__GW_DEVICE void operator delete(void* pointer) noexcept { free(pointer); }
__GW_DEVICE void operator delete[](void* pointer) noexcept { free(pointer); }
__GW_DEVICE void operator delete(void* pointer, size_t) noexcept { free(pointer); }
__GW_DEVICE void operator delete[](void* pointer, size_t) noexcept { free(pointer); }
__GW_DEVICE void* operator new(size_t, void* place) noexcept { return place; }
__GW_DEVICE void* operator new[](size_t, void* place) noexcept { return place; }
__GW_DEVICE void operator delete(void*, void*) noexcept {}
__GW_DEVICE void operator delete[](void*, void*) noexcept {}

extern "C" inline __device__ __attribute__((nodebug)) void __cxa_pure_virtual() {
  asm volatile("trap;");
}

__GW_DEVICE void __trap() { asm volatile("trap;"); }
__GW_DEVICE void __brkpt() { asm volatile("brkpt;"); }
__GW_DEVICE void __nanosleep(unsigned nanoseconds) {
  asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}
__GW_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
__GW_DEVICE long clock() { return clock64(); }
#ifndef __GW_HAS_HOST_CODE
typedef long clock_t;
#endif
