// The part of bridge.cpp for Linux and macOS.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ucontext.h>
#include <unistd.h>
#include <unwind.h>

#ifdef __APPLE__
#include <crt_externs.h>
#include <malloc/malloc.h>
#define environ (*_NSGetEnviron())
typedef sig_t sighandler_t;
#endif

namespace {

pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

struct Guard {
  Guard() { pthread_mutex_lock(&blocks_lock); }
  ~Guard() { pthread_mutex_unlock(&blocks_lock); }
};

// Calls `visit` with each frame, from the innermost, until it returns false.
template <class Visit> void walk_stack(Visit visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        int was_interrupted;
        const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
        // A return address is past its call, and may be on the next line.
        const Frame frame = {address - !was_interrupted, _Unwind_GetCFA(context),
                             _Unwind_GetRegionStart(context)};
        return (*static_cast<Visit*>(data))(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &visit);
}

// What the allocator keeps of a block. If that has changed, the block was freed unseen.
size_t header_of(uintptr_t start) {
#ifdef __APPLE__
  return malloc_size(reinterpret_cast<void*>(start));
#else
  return reinterpret_cast<const size_t*>(start)[-1] & ~size_t(7);
#endif
}

#ifdef __APPLE__
constexpr int kProtectionSignal = SIGBUS;
constexpr size_t kRegisterBytes = sizeof(mcontext_t()->__ss);
bool is_protection_fault(const siginfo_t* info) { return info->si_signo == SIGBUS; }
void* registers_in(const ucontext_t* context) { return &context->uc_mcontext->__ss; }
#else
constexpr int kProtectionSignal = SIGSEGV;
constexpr size_t kRegisterBytes = 256;
bool is_protection_fault(const siginfo_t* info) {
  return info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR;
}
void* registers_in(ucontext_t* context) { return &context->uc_mcontext; }
#endif

volatile sig_atomic_t fatal_signal;
// What the program has asked for on that signal. It gets every fault but those on protected pages.
struct sigaction own_action;

bool pass_to_program(siginfo_t* info, void* context) {
  const struct sigaction action = own_action;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return false;
  if (action.sa_flags & SA_RESETHAND) own_action.sa_handler = SIG_DFL;
  if (action.sa_flags & SA_SIGINFO) action.sa_sigaction(kProtectionSignal, info, context);
  else action.sa_handler(kProtectionSignal);
  return true;
}

sighandler_t set_own_handler(sighandler_t handler, int flags) {
  const sighandler_t old = own_action.sa_handler;
  own_action.sa_handler = handler, own_action.sa_flags = flags;
  return old;
}

// A fault in a thread that blocks that signal would end the program.
int set_mask(decltype(sigprocmask) set, int how, const sigset_t* signals, sigset_t* old) {
  if (!signals || how == SIG_UNBLOCK) return set(how, signals, old);
  sigset_t others = *signals;
  sigdelset(&others, kProtectionSignal);
  return set(how, &others, old);
}

void die(int) {
  signal(fatal_signal, SIG_DFL);
  raise(fatal_signal);
}

bool is_write(const mcontext_t& registers) {
#if defined __APPLE__ && defined __x86_64__
  return registers->__es.__err & 2;
#elif defined __APPLE__
  return registers->__es.__esr & 1 << 6;
#elif defined __x86_64__
  return registers.gregs[REG_ERR] & 2;
#else
  // Linux puts the fault's syndrome among the records that follow the registers.
  auto* record = reinterpret_cast<const _aarch64_ctx*>(registers.__reserved);
  while (record->magic && record->magic != ESR_MAGIC) record += record->size / sizeof *record;
  return record->magic && reinterpret_cast<const esr_context*>(record)->esr & 1 << 6;
#endif
}

void on_crash(int number, siginfo_t* info, void* context) {
  ucontext_t* interrupted = static_cast<ucontext_t*>(context);
  if (is_protection_fault(info) && !fatal_signal) {
    const int usual = errno, is_ours = access_hook(info->si_addr, is_write(interrupted->uc_mcontext));
    errno = usual;
    if (is_ours) return;
  }
  if (!fatal_signal) {
    if (number == kProtectionSignal && pass_to_program(info, context)) return;
    fatal_signal = number;
    // Python may never return, if the program has damaged the heap.
    signal(SIGALRM, die);
    alarm(10);
    int code = info->si_code;
#if defined __APPLE__ && defined __x86_64__
    if (interrupted->uc_mcontext->__es.__trapno == 13) code = kNoAddress;
#endif
    crash_hook(number, code, info->si_addr, registers_in(interrupted), kRegisterBytes);
  }
  die(number);
}

#ifdef __APPLE__
void (*exit_hook)(int);
int exit_status;
#endif

}  // namespace

extern "C" {

int __wrap_sigaction(int number, const struct sigaction* action, struct sigaction* old) {
  if (number != kProtectionSignal) return sigaction(number, action, old);
  const struct sigaction before = own_action;
  if (action) own_action = *action;
  if (old) *old = before;
  return 0;
}

sighandler_t __wrap_signal(int number, sighandler_t handler) {
  return number == kProtectionSignal ? set_own_handler(handler, 0) : signal(number, handler);
}

#ifndef __APPLE__
// What strict C calls `signal`.
sighandler_t __wrap___sysv_signal(int number, sighandler_t handler) {
  return number == kProtectionSignal ? set_own_handler(handler, SA_RESETHAND) : sysv_signal(number, handler);
}
#endif

int __wrap_sigprocmask(int how, const sigset_t* signals, sigset_t* old) {
  return set_mask(sigprocmask, how, signals, old);
}

int __wrap_pthread_sigmask(int how, const sigset_t* signals, sigset_t* old) {
  return set_mask(pthread_sigmask, how, signals, old);
}

// A shared library's calls are not wrapped.
int gpuwidget_catches_faults() {
  struct sigaction action;
  return sigaction(kProtectionSignal, nullptr, &action) == 0 && action.sa_sigaction == on_crash;
}

void gpuwidget_on_crash(decltype(crash_hook) hook, decltype(access_hook) for_access) {
  crash_hook = hook, access_hook = for_access;
  // A stack of its own lets the handler report a stack overflow too.
  stack_t spare = {};
  spare.ss_size = 1 << 20;
  spare.ss_sp = malloc(spare.ss_size);
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) sigaction(number, &action, nullptr);
}

#ifdef __APPLE__
// There, a handler is not told the status.
[[noreturn]] void __wrap_exit(int status) { exit(exit_status = status); }

void gpuwidget_on_exit(void (*hook)(int)) {
  exit_hook = hook;
  atexit([] { exit_hook(exit_status); });
}
#else
[[noreturn]] void __wrap_exit(int status) { exit(status); }

void gpuwidget_on_exit(void (*hook)(int)) {
  on_exit([](int status, void* hook) { reinterpret_cast<void (*)(int)>(hook)(status); }, (void*)hook);
}
#endif

// Returns only if the program cannot be loaded. Its constructors run here, free of Python's lock.
const char* gpuwidget_start(const char* path, int count, char** arguments) {
#ifdef __APPLE__
  setprogname(arguments[0]);
#else
  program_invocation_name = arguments[0];
  program_invocation_short_name = basename(arguments[0]);
#endif
  void* program = dlopen(path, RTLD_NOW);
  if (!program) return dlerror();
  auto main = reinterpret_cast<int (*)(int, char**, char**)>(dlsym(program, "main"));
  __wrap_exit(main(count, arguments, environ));
}

}  // extern "C"
