// llvm::CrashRecoveryContext does nearly this, but cannot be lifted while MLIR calls Python.

#include "ir/CrashGuard.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

namespace keel {

struct GuardFrame {
  sigjmp_buf exit;
};

namespace {

thread_local GuardFrame *innermost = nullptr;
/// Zero after a fatal error, which has a message.
thread_local int faultSignal = 0;
thread_local std::string faultMessage;

/// The handlers are in place only while some thread is in a guard, so that a crash anywhere else
/// reaches faulthandler or a debugger as usual.
class Handlers {
public:
  Handlers() {
    std::lock_guard lock(mutex);
    if (users++ > 0)
      return;
    llvm::install_fatal_error_handler(onFatalError);
    struct sigaction action{};
    action.sa_handler = onSignal;
    // With the signal never blocked, a jump has no mask to restore.
    action.sa_flags = SA_ONSTACK | SA_NODEFER;
    for (int signal : signals)
      sigaction(signal, &action, &previous[signal]);
  }

  Handlers(const Handlers &) = delete;

  ~Handlers() {
    std::lock_guard lock(mutex);
    if (--users > 0)
      return;
    llvm::remove_fatal_error_handler();
    for (int signal : signals)
      sigaction(signal, &previous[signal], nullptr);
  }

private:
  static void onSignal(int signal) {
    if (innermost) {
      faultSignal = signal;
      siglongjmp(innermost->exit, 1);
    }
    sigaction(signal, &previous[signal], nullptr);
    raise(signal);
  }

  static void onFatalError(void *, const char *reason, bool) {
    if (innermost) {
      faultSignal = 0;
      faultMessage = reason;
      siglongjmp(innermost->exit, 1);
    }
    llvm::errs() << "LLVM ERROR: " << reason << "\n";
  }

  static constexpr std::array signals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  static inline std::array<struct sigaction, NSIG> previous;
  static inline std::mutex mutex;
  static inline unsigned users = 0;
};

/// Where the handler runs when the thread's own stack has overflowed.
class SignalStack {
public:
  SignalStack() {
    stack_t current{};
    sigaltstack(nullptr, &current);
    if (!(current.ss_flags & SS_DISABLE))
      return;
    constexpr size_t size = size_t(1) << 16;
    memory = std::make_unique_for_overwrite<char[]>(size);
    stack_t ours{.ss_sp = memory.get(), .ss_flags = 0, .ss_size = size};
    sigaltstack(&ours, nullptr);
  }

  SignalStack(const SignalStack &) = delete;

  ~SignalStack() {
    stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (memory)
      sigaltstack(&none, nullptr);
  }

private:
  std::unique_ptr<char[]> memory;
};

} // namespace

bool runGuarded(llvm::function_ref<void()> body) {
  thread_local SignalStack stack;
  Handlers handlers;
  GuardFrame frame;
  llvm::SaveAndRestore entered(innermost, &frame);
  if (sigsetjmp(frame.exit, /*savemask=*/0))
    return false;
  body();
  return true;
}

std::string lastFault() { return faultSignal ? strsignal(faultSignal) : faultMessage; }

Unguarded::Unguarded() : lifted(std::exchange(innermost, nullptr)) {}

Unguarded::~Unguarded() { innermost = lifted; }

} // namespace keel
