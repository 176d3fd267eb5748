// runGuarded() of Verify.h.

#include "ir/Verify.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"

#include <csignal>

namespace keel {
namespace {

/// LLVM's signal handlers are in place only while some thread is in a guard, so that a crash
/// anywhere else still reaches faulthandler or a debugger.
class Handlers {
public:
  Handlers() {
    std::lock_guard lock(mutex);
    if (users++ > 0)
      return;
    llvm::CrashRecoveryContext::Enable();
    llvm::install_fatal_error_handler(onFatalError);
    struct sigaction action{};
    sigaction(SIGSEGV, nullptr, &action);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
  }

  Handlers(const Handlers &) = delete;

  ~Handlers() {
    std::lock_guard lock(mutex);
    if (--users > 0)
      return;
    llvm::remove_fatal_error_handler();
    llvm::CrashRecoveryContext::Disable();
  }

private:
  static void onFatalError(void *, const char *reason, bool) {
    llvm::errs() << "LLVM ERROR: " << reason << "\n";
    if (llvm::CrashRecoveryContext *guard = llvm::CrashRecoveryContext::GetCurrent())
      guard->HandleExit(1);
  }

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
  return llvm::CrashRecoveryContext().RunSafely(body);
}

} // namespace keel
