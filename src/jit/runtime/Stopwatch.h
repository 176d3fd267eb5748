// The run-time half of a profile. Only code that was compiled for one calls it.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <atomic>
#include <chrono>
#include <vector>

namespace keel::jit {

namespace abi {
/// (timer) -> the timer that ran until now
inline constexpr llvm::StringLiteral startTimer = "keel_runtime.start_timer";
/// The same, but it does not count as another run.
inline constexpr llvm::StringLiteral resumeTimer = "keel_runtime.resume_timer";
} // namespace abi

struct Timer {
  std::atomic<int64_t> nanoseconds = 0, runs = 0;
};

/// For as long as it lives, charges this thread's time to one of `timers` after another.
class Stopwatch {
public:
  Stopwatch(Timer *timers, int64_t first);
  Stopwatch(const Stopwatch &) = delete;
  ~Stopwatch();

  /// The address of one of the functions above, or null.
  static void *findRuntime(llvm::StringRef symbol);

private:
  using Clock = std::chrono::steady_clock;

  int64_t switchTo(int64_t timer, bool isNewRun);

  Timer *timers;
  int64_t running;
  Clock::time_point since = Clock::now();
  Stopwatch *outer;
};

} // namespace keel::jit
