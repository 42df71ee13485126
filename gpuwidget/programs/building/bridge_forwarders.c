// Linked into what Clang builds, in place of the linker's --wrap, which only Linux has. Each name is
// hidden, so it takes the calls of the program and of its C++ library, and of nothing else.
#ifdef _WIN32
#define OWN
#elif defined __APPLE__
// There, the system's library would win over a weak name.
#define OWN __attribute__((visibility("hidden")))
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

#ifdef _WIN32
FORWARD(int, __cxa_atexit, (void* function, void* argument, void* owner), function, argument, owner)
// The build gives this name to the program's calls of atexit, since MinGW's own cannot be replaced.
int gpuwidget_atexit(void* function) { return __cxa_atexit(function, 0, 0); }

// MinGW would run the constructors here, under the loader's lock, where no thread can start.
void __main(void) {}

// The list has a word of ones before it and a null after it, and runs from its end.
void gpuwidget_construct(void) {
  extern void (*__CTOR_LIST__[])(void);
  int count = 0;
  while (__CTOR_LIST__[count + 1]) ++count;
  while (count) __CTOR_LIST__[count--]();
}
#else
FORWARD(int, sigaction, (int number, void* action, void* old), number, action, old)
FORWARD(void*, signal, (int number, void* handler), number, handler)
FORWARD(int, sigprocmask, (int how, void* signals, void* old), how, signals, old)
FORWARD(int, pthread_sigmask, (int how, void* signals, void* old), how, signals, old)
#endif
#ifdef __linux__
FORWARD(void*, __sysv_signal, (int number, void* handler), number, handler)
#endif
