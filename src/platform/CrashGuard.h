// Turns a crash inside MLIR into a result.

#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>

namespace keel {

/// Runs `body` and returns whether it got through without a fatal signal or an LLVM fatal error.
///
/// Some of MLIR's hand-written verifiers, printers, parsers and passes read through a null pointer
/// when given odd input. This is the net under our own checks for such code. What `body` had
/// allocated leaks, and IR that it was changing is suspect. It covers only the calling thread and
/// needs no GIL. The outermost guard costs a few microseconds; one inside it, next to nothing.
[[nodiscard]] bool runGuarded(llvm::function_ref<void()> body);

/// Why runGuarded() last failed on this thread.
std::string lastFault();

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
