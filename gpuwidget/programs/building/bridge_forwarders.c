// Linked into what Clang builds, in place of the linker's --wrap, which only Linux has. Each name is
// hidden, so it takes the calls of the program and of its C++ library, and of nothing else.
#ifdef _WIN32
#define OWN
#else
#define OWN __attribute__((weak, visibility("hidden")))
#endif

#define FORWARD(result, name, parameters, ...) \
  result __wrap_##name parameters;             \
  OWN result name parameters { return __wrap_##name(__VA_ARGS__); }

FORWARD(void*, malloc, (__SIZE_TYPE__ bytes), bytes)
FORWARD(void*, calloc, (__SIZE_TYPE__ count, __SIZE_TYPE__ size), count, size)
FORWARD(void*, realloc, (void* old, __SIZE_TYPE__ bytes), old, bytes)
FORWARD(void, free, (void* block), block)
FORWARD(void, exit, (int status), status)

#ifndef _WIN32
FORWARD(int, sigaction, (int number, void* action, void* old), number, action, old)
FORWARD(void*, signal, (int number, void* handler), number, handler)
FORWARD(int, sigprocmask, (int how, void* signals, void* old), how, signals, old)
FORWARD(int, pthread_sigmask, (int how, void* signals, void* old), how, signals, old)
#endif
#ifdef __linux__
FORWARD(void*, __sysv_signal, (int number, void* handler), number, handler)
#endif
