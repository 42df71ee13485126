// What Python cannot do for a program: start its main(), walk its stack, catch its crash, and
// watch its heap. It uses only the headers of the C++ library, which takes Clang long to build.
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_trap()
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>

namespace {

int (*access_hook)(void* address, int is_write);
void (*crash_hook)(int signal, int code, void* address, void* registers, size_t bytes);

// Linux's code for a fault at an address that cannot exist.
constexpr int kNoAddress = 0x80;

// `end` is where the frame that it has called ends, and `function` is where its code starts.
struct Frame { uintptr_t address, end, function; };

}  // namespace

// Each supplies Guard, walk_stack and header_of, and the calls for crashes, exits and the start.
#ifdef _WIN32
#include "bridge_windows.h"
#else
#include "bridge_posix.h"
#define BEGIN_EXPORTS
#define END_EXPORTS
#endif

namespace {

int trace(uint64_t* addresses, int room) {
  int depth = 0;
  walk_stack([&](const Frame& frame) {
    addresses[depth] = frame.address;
    return ++depth < room;
  });
  return depth;
}

struct Sizes { unsigned x, y, z; };

struct Configuration {
  Sizes grid, block;
  size_t shared_bytes;
  void* stream;
  int depth;
  uint64_t stack[16];
  Configuration* outer;
};

// The innermost, since a launch's arguments may launch kernels of their own.
thread_local Configuration* configuration;
// Of the <<<>>> whose launch comes next.
thread_local Configuration chevrons;

struct Block { size_t bytes, header, serial; };

constexpr size_t kMaxBlocks = 1 << 18;
size_t blocks_made;

template <class T> struct FromMalloc {
  typedef T value_type;
  FromMalloc() = default;
  template <class Other> FromMalloc(const FromMalloc<Other>&) {}
  T* allocate(size_t count) { return static_cast<T*>(malloc(count * sizeof(T))); }
  void deallocate(T* block, size_t) { free(block); }
};

typedef std::map<uintptr_t, Block, std::less<uintptr_t>, FromMalloc<std::pair<const uintptr_t, Block>>> Blocks;
// It outlives every destructor.
auto& blocks = *new (malloc(sizeof(Blocks))) Blocks;

void* remember(void* block, size_t bytes) {
  Guard guard;
  uintptr_t start = uintptr_t(block);
  // The C and C++ libraries free some blocks unseen.
  auto stale = blocks.lower_bound(start);
  if (stale != blocks.begin() && std::prev(stale)->first + std::prev(stale)->second.bytes > start) --stale;
  if (block) blocks.erase(stale, blocks.lower_bound(start + bytes));
  if (block && blocks.size() < kMaxBlocks) blocks[start] = {bytes, header_of(start), ++blocks_made};
  return block;
}

void* forget(void* block) {
  Guard guard;
  blocks.erase(uintptr_t(block));
  return block;
}

// A stack frame or a heap block. The serial of a frame is odd.
struct Holder { uintptr_t end, serial; };

Holder holder_of(uintptr_t address) {
  uintptr_t frame_end = 0, function = 0;
  if (address > uintptr_t(&frame_end))
    walk_stack([&](const Frame& frame) {
      if ((frame_end = frame.end) <= address) function = frame.function;
      return frame_end <= address;
    });
  if (frame_end > address) return {frame_end, (frame_end ^ function << 16) | 1};
  Guard guard;
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return {};
  const uintptr_t start = std::prev(after)->first;
  const Block& block = std::prev(after)->second;
  if (address >= start + block.bytes || header_of(start) != block.header) return {};
  return {start + block.bytes, block.serial * 2};
}

}  // namespace

extern "C" {
BEGIN_EXPORTS

void* __wrap_malloc(size_t bytes) { return remember(malloc(bytes), bytes); }
void* __wrap_calloc(size_t count, size_t size) { return remember(calloc(count, size), count * size); }
void* __wrap_realloc(void* old, size_t bytes) { return remember(realloc(forget(old), bytes), bytes); }
void __wrap_free(void* block) { free(forget(block)); }
// Under Clang, new and delete are linked into the program, and reach the functions above.
#ifndef GPUWIDGET_FORWARDS
void* __wrap__Znwm(size_t bytes) { return remember(operator new(bytes), bytes); }
void* __wrap__Znam(size_t bytes) { return remember(operator new[](bytes), bytes); }
void __wrap__ZdlPv(void* block) { operator delete(forget(block)); }
void __wrap__ZdaPv(void* block) { operator delete[](forget(block)); }
void __wrap__ZdlPvm(void* block, size_t) { operator delete(forget(block)); }
void __wrap__ZdaPvm(void* block, size_t) { operator delete[](forget(block)); }
#endif

int gpuwidget_trace(uint64_t* addresses, int room) {
  const int depth = chevrons.depth;
  chevrons.depth = 0;
  memcpy(addresses, chevrons.stack, depth * sizeof *addresses);
  return depth ? depth : trace(addresses, room);
}

// libcudart has these three too, but each call into Python would cost as much as the launch.
unsigned __cudaPushCallConfiguration(Sizes grid, Sizes block, size_t bytes, void* stream) {
  void* room = malloc(sizeof(Configuration));
  configuration = new (room) Configuration{grid, block, bytes, stream, 0, {}, configuration};
  configuration->depth = trace(configuration->stack, 16);
  return 0;
}

int __cudaPopCallConfiguration(Sizes* grid, Sizes* block, size_t* bytes, void** stream) {
  constexpr int missing_configuration = 52;
  if (!configuration) return missing_configuration;
  chevrons = *configuration;
  free(configuration);
  configuration = chevrons.outer;
  *grid = chevrons.grid, *block = chevrons.block;
  *bytes = chevrons.shared_bytes, *stream = chevrons.stream;
  return 0;
}

int __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return 0;
}

// The bytes from an address to the end of the stack frame or heap block that holds it, or 0.
size_t gpuwidget_host_room(uintptr_t address) {
  const uintptr_t end = holder_of(address).end;
  return end ? end - address : 0;
}

size_t gpuwidget_host_owner(uintptr_t address) { return holder_of(address).serial; }

void gpuwidget_print(const char* text, size_t bytes) {
  fwrite(text, 1, bytes, stdout);
  fflush(stdout);
}

END_EXPORTS
}  // extern "C"
