// ir.ThreadPool.

#pragma once

#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/ThreadPool.h"

namespace keel {

/// A pool that survives fork(), whose child has none of the threads and must not wait for them.
/// It needs the GIL.
class ThreadPool {
public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool &) = delete;
  ~ThreadPool() { abandonIfForked(); }

  llvm::ThreadPoolInterface &get() {
    abandonIfForked();
    if (!pool)
      pool = std::make_unique<llvm::DefaultThreadPool>();
    return *pool;
  }

  /// For the child of a fork().
  static void noteFork() { ++forks; }
  /// Differs between a process and its children.
  static unsigned countForks() { return forks; }

private:
  void abandonIfForked() {
    if (std::exchange(forksAtStart, forks) != forks)
      llvm::BuryPointer(std::move(pool));
  }

  std::unique_ptr<llvm::ThreadPoolInterface> pool;
  unsigned forksAtStart = forks;
  static inline unsigned forks = 0;
};

} // namespace keel
