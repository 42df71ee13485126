// The part of bridge.cpp for Windows. Crashes are told in the numbers of C's signals.
#define NOMINMAX
#include <signal.h>
#include <windows.h>

// Left to itself, the linker would export a part of MinGW too, which every program has already.
#define BEGIN_EXPORTS _Pragma("clang attribute push(__attribute__((dllexport)), apply_to = function)")
#define END_EXPORTS _Pragma("clang attribute pop")

namespace {

SRWLOCK blocks_lock = SRWLOCK_INIT;

struct Guard {
  Guard() { AcquireSRWLockExclusive(&blocks_lock); }
  ~Guard() { ReleaseSRWLockExclusive(&blocks_lock); }
};

#ifdef __x86_64__
#define PROGRAM_COUNTER Rip
#define STACK_POINTER Rsp
#define FIRST_REGISTER Rax
#else
#define PROGRAM_COUNTER Pc
#define STACK_POINTER Sp
#define FIRST_REGISTER X0
#endif

uintptr_t crashed_at;

// Calls `visit` with each frame, from the innermost, until it returns false.
template <class Visit> void walk_stack(Visit visit) {
  CONTEXT context;
  RtlCaptureContext(&context);
  while (const uintptr_t address = context.PROGRAM_COUNTER) {
    ULONG_PTR image = 0, parent;
    void* data;
    auto* function = RtlLookupFunctionEntry(address, &image, nullptr);
    // A return address is past its call, and may be on the next line.
    const Frame frame = {address - (address != crashed_at), context.STACK_POINTER,
                         function ? image + function->BeginAddress : 0};
    if (!visit(frame)) return;
    if (function) {
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, address, function, &context, &data, &parent, nullptr);
      continue;
    }
    // A function that calls nothing has no entry, and can be on the stack only if it crashed.
    if (address != crashed_at) return;
#ifdef __x86_64__
    context.Rip = *reinterpret_cast<uintptr_t*>(context.Rsp), context.Rsp += 8;
#else
    context.Pc = context.Lr;
#endif
  }
}

// The heap cannot be asked about a block that may have been freed.
size_t header_of(uintptr_t) { return 0; }

struct Ending { void (*function)(void*); void* argument; Ending* earlier; };
Ending* endings;
void (*exit_hook)(int);

// ExitProcess would stop Python's threads first, and then run code that needs them.
[[noreturn]] void end(int status) {
  fflush(nullptr);
  TerminateProcess(GetCurrentProcess(), status);
  __builtin_unreachable();
}

[[noreturn]] void crash(int number, int code, void* address, void* registers, size_t bytes) {
  static bool has_crashed;
  if (!has_crashed) has_crashed = true, crash_hook(number, code, address, registers, bytes);
  end(128 + number);
}

// It comes before the handler of ctypes, which would turn the crash into an error in Python.
LONG WINAPI on_exception(EXCEPTION_POINTERS* given) {
  const EXCEPTION_RECORD& record = *given->ExceptionRecord;
  int number = SIGSEGV;
  uintptr_t address = given->ContextRecord->STACK_POINTER;
  switch (record.ExceptionCode) {
    case EXCEPTION_ACCESS_VIOLATION: address = record.ExceptionInformation[1]; break;
    case EXCEPTION_STACK_OVERFLOW: break;
    case EXCEPTION_INT_DIVIDE_BY_ZERO: case EXCEPTION_INT_OVERFLOW: number = SIGFPE; break;
    case EXCEPTION_ILLEGAL_INSTRUCTION: number = SIGILL; break;
    default: return EXCEPTION_CONTINUE_SEARCH;
  }
  crashed_at = given->ContextRecord->PROGRAM_COUNTER;
  // Windows gives this for an address that cannot exist.
  const int code = address == UINTPTR_MAX ? kNoAddress : 0;
  crash(number, code, reinterpret_cast<void*>(address), &given->ContextRecord->FIRST_REGISTER, 128);
}

}  // namespace

extern "C" {
BEGIN_EXPORTS

int gpuwidget_catches_faults() { return false; }

void gpuwidget_on_crash(decltype(crash_hook) hook, decltype(access_hook)) {
  crash_hook = hook;
  // Room for the handler lets it report a stack overflow too.
  ULONG spare_bytes = 1 << 18;
  SetThreadStackGuarantee(&spare_bytes);
  AddVectoredExceptionHandler(true, on_exception);
  signal(SIGABRT, [](int number) { crash(number, 0, nullptr, &crashed_at, 0); });
}

void gpuwidget_on_exit(void (*hook)(int)) { exit_hook = hook; }

int __wrap___cxa_atexit(void (*function)(void*), void* argument, void*) {
  Guard guard;
  endings = new (malloc(sizeof(Ending))) Ending{function, argument, endings};
  return 0;
}

[[noreturn]] void __wrap_exit(int status) {
  while (const Ending* ending = endings) endings = ending->earlier, ending->function(ending->argument);
  exit_hook(status);
  end(status);
}

// Returns only if the program cannot be loaded. Its constructors run here, free of the loader's lock.
const char* gpuwidget_start(const char* path, int count, char** arguments) {
  static wchar_t wide[1 << 15];
  static char cause[64];
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide);
  const HMODULE program = LoadLibraryW(wide);
  if (!program) return snprintf(cause, sizeof cause, "Windows' error %lu", GetLastError()), cause;
  // Windows' C library never buffers by line, and a pipe would get nothing until the end.
  if (GetFileType(GetStdHandle(STD_OUTPUT_HANDLE)) == FILE_TYPE_PIPE) setvbuf(stdout, nullptr, _IONBF, 0);
  GetProcAddress(program, "gpuwidget_construct")();
  auto main = reinterpret_cast<int (*)(int, char**, char**)>(GetProcAddress(program, "main"));
  __wrap_exit(main(count, arguments, _environ));
}

END_EXPORTS
}  // extern "C"
