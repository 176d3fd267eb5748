// The threads that share the kernels of one call.

#pragma once

#include "jit/runtime/Call.h"

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <mutex>

namespace keel::jit {

/// The calling thread, and helpers from the pool. Whoever is free takes the next part of a kernel,
/// so nobody waits for a helper that has not begun. Between two kernels a helper stays awake for a
/// moment, since waking it takes longer than many a kernel.
class Team : public std::enable_shared_from_this<Team> {
public:
  /// The least work, in cycles, for which another thread is worth its while.
  static constexpr int64_t minWork = 40'000;

  explicit Team(unsigned size);

  /// Runs all `count` steps of `task` for `call`, and returns when no thread is in it any more.
  Call::Outcome share(Call &call, Task task, void *state, int64_t count, int64_t work);

  /// Sends the helpers back to the pool.
  void dismiss() { dismissed = true; }

private:
  /// Each thread gets a large part first and smaller ones later, so that all end together.
  struct Job {
    Task task;
    void *state;
    int64_t count, threads;

    int numParts() const;
    int64_t startOf(int part) const;
  };

  void recruit(unsigned wanted);
  void help();
  /// False if all parts have been taken.
  bool runPart(llvm::function_ref<bool()> shouldStop, size_t frameBytes);
  void awaitHelpers(llvm::function_ref<bool()> shouldStop);
  void fail(Call::Outcome outcome, const Call::Details &details = {});
  bool hasForked() const;

  unsigned size, forks;
  /// Rounding and the treatment of subnormals, as the calling thread has them.
  std::fenv_t environment;
  /// May be read by whoever has taken a part and not finished it.
  Job job{};
  std::atomic<int> untaken = 0, unfinished = 0;
  std::atomic<unsigned> helpers = 0;
  std::atomic<bool> dismissed = false, failed = false;
  Call::Outcome failure = Call::Outcome::Returned;
  Call::Details failureDetails{};
  std::mutex mutex;
  std::condition_variable finished;
};

} // namespace keel::jit
