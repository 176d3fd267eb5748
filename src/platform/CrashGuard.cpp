// llvm::CrashRecoveryContext does nearly this, but cannot be lifted while MLIR calls Python.

#include "platform/CrashGuard.h"

#include "platform/Allocator.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

// The linker puts these around this library's code.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _etext[];

namespace keel {

struct GuardFrame {
  sigjmp_buf exit;
  /// Zero unless a signal ended the work.
  volatile int signal = 0;
  /// Set while the handler reads the stack, in case that faults too.
  volatile bool isInspected = false;
  std::optional<Fault> fault = std::nullopt;
};

namespace {

thread_local GuardFrame *innermost = nullptr;

/// Address space that is given back when an allocation fails. MLIR frees nothing as an exception
/// passes through it, and Python needs room to report it.
class Reserve {
public:
  void refill() {
    if (LLVM_LIKELY(memory.load(std::memory_order_relaxed)))
      return;
    void *fresh = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory = fresh == MAP_FAILED ? nullptr : fresh;
  }
  void spend() {
    if (void *held = memory.exchange(nullptr))
      munmap(held, size);
  }

private:
  static constexpr size_t size = size_t(4) << 20;
  std::atomic<void *> memory = nullptr;
} reserve;

bool isOurCode(uintptr_t address) {
  return address >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
         address < reinterpret_cast<uintptr_t>(_etext);
}

/// What the thread was doing in other libraries, since it last left this one.
struct ForeignCalls {
  bool allocator = false;
  bool abort = false;

  static ForeignCalls inspect() {
    struct Search {
      ForeignCalls found;
      bool isPastHandler = false;
    } search;
    auto visit = [](_Unwind_Context *frame, void *state) {
      auto &[found, isPastHandler] = *static_cast<Search *>(state);
      int wasInterrupted = 0;
      _Unwind_GetIPInfo(frame, &wasInterrupted);
      isPastHandler |= wasInterrupted != 0;
      if (!isPastHandler)
        return _URC_NO_REASON;
      uintptr_t function = _Unwind_GetRegionStart(frame);
      found.allocator |= isAllocator(function);
      found.abort |= function == reinterpret_cast<uintptr_t>(::abort);
      return isOurCode(function) ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.found;
  }
};

bool isRecoverable(int signal, const siginfo_t &info, const ucontext_t &state) {
  bool isFault = info.si_code > 0;
  if (!isFault && !(signal == SIGABRT && info.si_code == SI_TKILL && info.si_pid == getpid()))
    return false;
  auto instruction = static_cast<uintptr_t>(state.uc_mcontext.gregs[REG_RIP]);
  bool isWildJump = signal == SIGSEGV && reinterpret_cast<uintptr_t>(info.si_addr) == instruction;
  if (isOurCode(instruction) || isWildJump)
    return isFault;
  innermost->isInspected = true;
  ForeignCalls calls = ForeignCalls::inspect();
  innermost->isInspected = calls.allocator;
  return !calls.allocator && (isFault || calls.abort);
}

void onSignal(int signal, const siginfo_t &info, const ucontext_t &state) {
  if (!innermost || innermost->isInspected || !isRecoverable(signal, info, state))
    return;
  innermost->signal = signal;
  siglongjmp(innermost->exit, 1);
}

void onFatalError(void *, const char *message, bool) {
  llvm::StringRef reason = message;
  bool isWrite = reason.consume_front("IO failure on output stream: ");
  if (innermost)
    raiseFault({isWrite ? Fault::Kind::FailedWrite : Fault::Kind::Crash, reason.str()});
  llvm::errs() << "LLVM ERROR: " << message << "\n";
}

Fault faultOfCaughtException() {
  try {
    throw;
  } catch (const std::bad_alloc &) {
    return {Fault::Kind::OutOfMemory, {}};
  } catch (const std::exception &error) {
    return {Fault::Kind::Crash, error.what()};
  } catch (...) {
    return {Fault::Kind::Crash, "a C++ exception"};
  }
}

} // namespace

std::exception_ptr realCurrentException() noexcept asm("__real__ZSt17current_exceptionv");
std::exception_ptr currentException() noexcept asm("__wrap__ZSt17current_exceptionv");

/// A thread pool's future stores a task's exception with this, and MLIR never looks at it.
std::exception_ptr currentException() noexcept {
  std::exception_ptr caught = realCurrentException();
  if (caught && innermost && !innermost->fault)
    innermost->fault = faultOfCaughtException();
  return caught;
}

void guardLlvmErrors() {
  reserve.refill();
  llvm::install_fatal_error_handler(onFatalError);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { throwOutOfMemory(); });
  // A stream that could not write ends the process as it is destroyed. This runs before that.
  llvm::outs();
  llvm::errs();
  std::atexit([] {
    llvm::outs().flush();
    llvm::outs().clear_error();
    llvm::errs().clear_error();
  });
}

void guardSignals(SignalCheck check) {
  reserve.refill();
  filterFatalSignals(onSignal, check);
}

std::optional<Fault> catchFault(llvm::function_ref<void()> body) {
  if (!innermost)
    ensureSignalStack();
  GuardFrame frame;
  llvm::SaveAndRestore entered(innermost, &frame);
  if (sigsetjmp(frame.exit, /*savemask=*/0) == 0) {
    try {
      body();
    } catch (...) {
      return faultOfCaughtException();
    }
  }
  if (frame.signal && !frame.fault)
    return Fault{Fault::Kind::Crash, strsignal(frame.signal)};
  return std::move(frame.fault);
}

bool isGuarded() { return innermost; }

void raiseFault(Fault fault) {
  innermost->fault = std::move(fault);
  siglongjmp(innermost->exit, 1);
}

void throwOutOfMemory() {
  reserve.spend();
  if (innermost)
    innermost->fault = Fault{Fault::Kind::OutOfMemory, {}};
  throw std::bad_alloc();
}

Unguarded::Unguarded() : lifted(std::exchange(innermost, nullptr)) {}

Unguarded::~Unguarded() { innermost = lifted; }

} // namespace keel
