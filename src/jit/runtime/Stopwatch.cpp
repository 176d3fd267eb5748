#include "jit/runtime/Stopwatch.h"

#include <utility>

namespace keel::jit {
namespace {

/// Null on a worker thread, whose time is that of the op that waits for it.
thread_local Stopwatch *current = nullptr;

} // namespace

Stopwatch::Stopwatch(Timer *timers, int64_t first)
    : timers(timers), running(first), outer(std::exchange(current, this)) {
  ++timers[first].runs;
}

Stopwatch::~Stopwatch() {
  switchTo(running, false);
  current = outer;
}

int64_t Stopwatch::switchTo(int64_t timer, bool isNewRun) {
  Clock::time_point now = Clock::now();
  timers[running].nanoseconds += std::chrono::nanoseconds(now - std::exchange(since, now)).count();
  if (isNewRun)
    ++timers[timer].runs;
  return std::exchange(running, timer);
}

void *Stopwatch::findRuntime(llvm::StringRef symbol) {
  auto *start = +[](int64_t timer) { return current ? current->switchTo(timer, true) : 0; };
  auto *resume = +[](int64_t timer) { return current ? current->switchTo(timer, false) : 0; };
  return reinterpret_cast<void *>(symbol == abi::startTimer    ? start
                                  : symbol == abi::resumeTimer ? resume
                                                               : nullptr);
}

} // namespace keel::jit
