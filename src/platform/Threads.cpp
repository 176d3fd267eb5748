#include "platform/Threads.h"

#include <latch>
#include <thread>
#include <vector>

bool keel::canStartThreads(unsigned count) {
  std::latch allTried(1);
  std::vector<std::jthread> threads;
  try {
    threads.reserve(count);
    while (threads.size() < count)
      threads.emplace_back([&] { allTried.wait(); });
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): the count tells.
  }
  allTried.count_down();
  return threads.size() == count;
}
