// Handlers of the fatal signals that share the process with other people's.
//
// Ours stay installed between calls, which saves a dozen system calls each, so others are installed
// over them and later put back what they found. Each handler that we displace gets an entry point
// of its own, so whichever of ours is put back passes signals on to the right predecessor.

#pragma once

#include <csignal>

namespace keel {

/// Sees a fatal signal first. If it returns, the signal goes where it would have gone without Keel.
using SignalFilter = void (*)(int signal, const siginfo_t &info, const ucontext_t &state);

enum class SignalCheck {
  /// SIGSEGV, and the others if they have not been checked for some milliseconds: one system call.
  Quick,
  /// Six system calls.
  Thorough
};

/// Puts `filter` in front of whatever has replaced it. Only one thread at a time may call this.
void filterFatalSignals(SignalFilter filter, SignalCheck check);

/// Gives this thread somewhere to run a handler when its own stack has overflowed.
void ensureSignalStack();

} // namespace keel
