// A view of a thread pool in which a task that crashes ends, and the process goes on.

#pragma once

#include "platform/CrashGuard.h"

#include "llvm/Support/ThreadPool.h"

#include <mutex>
#include <optional>

namespace keel {

class GuardedPool final : public llvm::ThreadPoolInterface {
public:
  explicit GuardedPool(llvm::ThreadPoolInterface &pool) : pool(pool) {}

  /// The reason for the first crash. Read it once the tasks are done.
  const std::optional<std::string> &fault() const { return firstFault; }

  void wait() override { pool.wait(); }
  void wait(llvm::ThreadPoolTaskGroup &group) override { pool.wait(group); }
  unsigned getMaxConcurrency() const override { return pool.getMaxConcurrency(); }

private:
  void asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *group) override {
    auto guarded = [this, task = std::move(task)]() mutable {
      if (runGuarded(task))
        return;
      std::lock_guard lock(mutex);
      if (!firstFault)
        firstFault = lastFault();
    };
    if (group)
      pool.async(*group, std::move(guarded));
    else
      pool.async(std::move(guarded));
  }

  llvm::ThreadPoolInterface &pool;
  std::mutex mutex;
  std::optional<std::string> firstFault;
};

} // namespace keel
