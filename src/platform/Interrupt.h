// When long native work should look for Ctrl-C.
//
// Python tells nobody that a signal has arrived but a caller of PyErr_CheckSignals(), which needs
// the GIL. A handler of our own would replace the user's, and miss _thread.interrupt_main(). So
// work asks now and then, by a clock that is read in a few nanoseconds without the GIL.

#pragma once

#include <chrono>
#include <ctime>

namespace keel {

class Interval {
public:
  constexpr explicit Interval(std::chrono::nanoseconds length) : length(length) {}

  /// True at most once in each interval. The first one starts at the first call.
  bool hasPassed() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    auto now = std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    if (now < end)
      return false;
    bool hadStarted = end.count() != 0;
    end = now + length;
    return hadStarted;
  }

private:
  std::chrono::nanoseconds length, end{};
};

/// Taking the GIL from a busy thread takes 5 ms, so this costs the work a twentieth at worst.
constexpr std::chrono::milliseconds signalCheckInterval(100);

} // namespace keel
