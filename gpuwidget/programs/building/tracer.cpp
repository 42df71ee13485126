// Linked into a program for a card, between it and the real runtime, to report its work for the
// timeline. It takes the host's times only, and adds nothing to any stream.
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM  // It would rename the calls that are wrapped here.
#include <cuda_runtime_api.h>
#include <cxxabi.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace {

int open_timeline() {
  const char* number = getenv("GPUWIDGET_TIMELINE");
  int descriptor = number ? atoi(number) : -1;
  // A notebook that falls behind loses entries, and never slows the program.
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return descriptor;
}

long long nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

thread_local int device;

// Lives for one call, and then writes a line as timeline.py reads it.
struct Entry {
  const char* kind;
  std::string name;
  cudaStream_t stream;
  long long start;

  ~Entry() {
    static const int timeline = open_timeline();
    if (timeline < 0) return;
    dprintf(timeline,
            "{\"kind\":\"%s\",\"name\":\"%.300s\",\"device\":%d,\"stream\":%llu,"
            "\"host_start\":%llde-9,\"host_duration\":%llde-9}\n",
            kind, name.c_str(), device, (unsigned long long)stream, start, nanoseconds() - start);
  }
};

// Kernels are registered by constructors that may run before this file's.
std::string name_of(const void* kernel, const std::string& given = "") {
  static auto& lock = *new std::mutex;
  static auto& names = *new std::map<const void*, std::string>;
  std::lock_guard<std::mutex> guard(lock);
  return given.empty() ? names[kernel] : names[kernel] = given;
}

std::string in_source(const char* symbol) {
  char* text = symbol[0] == '_' ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr;
  std::string name = text ? text : symbol;
  free(text);
  name = name.substr(0, name.rfind('('));
  return name.compare(0, 5, "void ") ? name : name.substr(5);
}

std::string size(size_t bytes) { return std::to_string(bytes) + " bytes"; }

std::string copy(size_t bytes, cudaMemcpyKind kind) {
  const char* directions[] = {", host to host", ", host to device", ", device to host",
                              ", device to device"};
  return size(bytes) + (unsigned(kind) < 4 ? directions[kind] : "");
}

}  // namespace

// nvcc_build.py has the linker send each of these calls to its wrapper.
#define WRAP(call, parameters)                     \
  extern "C" cudaError_t __real_##call parameters; \
  extern "C" cudaError_t __wrap_##call parameters
#define TRACE_ONE(call, parameters, arguments, kind, name, stream) \
  WRAP(call, parameters) {                                         \
    Entry entry = {kind, name, stream, nanoseconds()};             \
    return __real_##call arguments;                                \
  }
// A file that is built with --default-stream per-thread calls each by a name with a suffix.
#define TRACE(call, suffix, ...) TRACE_ONE(call, __VA_ARGS__) TRACE_ONE(call##suffix, __VA_ARGS__)
#define TRACE_LAUNCH(call)                                                                       \
  TRACE(call, _ptsz, (const void* f, dim3 grid, dim3 block, void** a, size_t n, cudaStream_t s), \
        (f, grid, block, a, n, s), "kernel", name_of(f), s)

WRAP(__cudaRegisterFunction, (void** binary, const char* stub, char* symbol, const char* name,
                              int limit, void* a, void* b, void* c, void* d, void* e)) {
  name_of(stub, in_source(name));
  __real___cudaRegisterFunction(binary, stub, symbol, name, limit, a, b, c, d, e);
  return cudaSuccess;
}

WRAP(cudaSetDevice, (int index)) {
  cudaError_t status = __real_cudaSetDevice(index);
  if (status == cudaSuccess) device = index;
  return status;
}

#if CUDART_VERSION >= 13000
WRAP(__cudaGetKernel, (const void** kernel, const void* stub)) {
  cudaError_t status = __real___cudaGetKernel(kernel, stub);
  name_of(*kernel, name_of(stub));
  return status;
}
TRACE_LAUNCH(__cudaLaunchKernel)
#endif
TRACE_LAUNCH(cudaLaunchKernel)
TRACE_LAUNCH(cudaLaunchCooperativeKernel)
TRACE(cudaMemcpy, _ptds, (void* to, const void* of, size_t n, cudaMemcpyKind kind),
      (to, of, n, kind), "copy", copy(n, kind), nullptr)
TRACE(cudaMemcpyAsync, _ptsz,
      (void* to, const void* of, size_t n, cudaMemcpyKind kind, cudaStream_t s),
      (to, of, n, kind, s), "copy", copy(n, kind), s)
TRACE(cudaMemset, _ptds, (void* to, int value, size_t n), (to, value, n), "memset", size(n),
      nullptr)
TRACE(cudaMemsetAsync, _ptsz, (void* to, int value, size_t n, cudaStream_t s), (to, value, n, s),
      "memset", size(n), s)
TRACE(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t s), (event, s), "record",
      "record", s)
TRACE(cudaStreamWaitEvent, _ptsz, (cudaStream_t s, cudaEvent_t event, unsigned flags),
      (s, event, flags), "wait", "wait", s)
TRACE(cudaGraphLaunch, _ptsz, (cudaGraphExec_t graph, cudaStream_t s), (graph, s), "replay",
      "graph", s)
