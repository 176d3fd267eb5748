// llvm::CrashRecoveryContext does nearly this, but cannot be lifted while MLIR calls Python.

#include "platform/CrashGuard.h"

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

constexpr std::array fatalSignals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSEGV};
std::array<struct sigaction, NSIG> previousActions;

void onSignal(int signal, siginfo_t *info, void *) {
  if (innermost) {
    faultSignal = signal;
    siglongjmp(innermost->exit, 1);
  }
  // Any other crash goes to faulthandler or a debugger as usual. Only once: that handler may have
  // this one as its own predecessor.
  struct sigaction previous = std::exchange(previousActions[signal], {});
  sigaction(signal, &previous, nullptr);
  // A faulting instruction runs again, and brings its details along.
  if (bool recurs = info->si_code > 0 && signal != SIGTRAP; !recurs)
    raise(signal);
}

void onFatalError(void *, const char *reason, bool) {
  if (innermost) {
    faultSignal = 0;
    faultMessage = reason;
    siglongjmp(innermost->exit, 1);
  }
  llvm::errs() << "LLVM ERROR: " << reason << "\n";
}

bool isHandled(int signal) {
  struct sigaction current{};
  sigaction(signal, nullptr, &current);
  return current.sa_sigaction == onSignal;
}

/// The handlers stay between guards, which saves a dozen system calls each. Whoever replaces them,
/// as faulthandler does when it is turned on or off, replaces that of SIGSEGV.
void installHandlers() {
  if (isHandled(SIGSEGV))
    return;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler(onFatalError);
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  // With the signal never blocked, a jump has no mask to restore.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int signal : fatalSignals)
    if (!isHandled(signal))
      sigaction(signal, &action, &previousActions[signal]);
}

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
  if (!innermost)
    installHandlers();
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
