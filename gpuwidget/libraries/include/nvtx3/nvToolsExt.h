/* NVTX's plain marks and ranges. They only speak to a profiler, and none is ever attached here. */
#pragma once
#include <stdint.h>

typedef uint64_t nvtxRangeId_t;

static inline void nvtxMarkA(const char* __text) {}
static inline int nvtxRangePushA(const char* __text) { return -2; }
static inline int nvtxRangePop(void) { return -2; }
static inline nvtxRangeId_t nvtxRangeStartA(const char* __text) { return 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t __range) {}

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
