// The net under Keel's own checks: turns a crash inside MLIR into a result. Use it through
// context/Boundary.h.
//
// Some of MLIR's hand-written verifiers, printers, parsers and passes read through a null pointer
// when given odd input. The guard takes only a fault that the guarded thread has caused itself, and
// none from inside the allocator, whose lock a jump would keep. What the work had allocated leaks,
// and IR that it was changing is suspect.

#pragma once

#include "platform/Signals.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>

namespace keel {

struct Fault {
  enum class Kind { Crash, OutOfMemory, FailedWrite };
  Kind kind;
  std::string reason;
};

/// Has LLVM report its fatal errors to the guard. Call it once.
void guardLlvmErrors();
/// Has fatal signals reported to the guard, whoever has installed a handler since. Needs the GIL.
void guardSignals(SignalCheck check);

/// Runs `body`, and returns the fatal signal, LLVM fatal error or C++ exception that ended it. It
/// covers only the calling thread.
[[nodiscard]] std::optional<Fault> catchFault(llvm::function_ref<void()> body);

/// Whether this thread is inside catchFault().
bool isGuarded();
/// Ends the innermost catchFault().
[[noreturn]] void raiseFault(Fault fault);
/// Throws std::bad_alloc. The guard reports it even if a thread pool's future swallows it.
[[noreturn]] void throwOutOfMemory();

struct GuardFrame;

/// Lifts this thread's guards while Python code runs, which a jump would leave in ruins.
class Unguarded {
public:
  Unguarded();
  Unguarded(const Unguarded &) = delete;
  ~Unguarded();

private:
  GuardFrame *lifted;
};

} // namespace keel
