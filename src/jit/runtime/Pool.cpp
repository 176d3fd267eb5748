#include "jit/runtime/Pool.h"

#include "llvm/ADT/ScopeExit.h"

#include <atomic>
#include <csignal>
#include <latch>
#include <map>
#include <pthread.h>
#include <thread>

namespace keel::jit {
namespace {

/// Never destroyed: at exit a call may still run, and after a fork there is nobody to join.
struct Pools {
  std::mutex mutex;
  std::map<unsigned, llvm::DefaultThreadPool> bySize;
};

std::atomic<unsigned> forks = 0;

Pools &poolsOfThisProcess() {
  static Pools *pools = [] {
    pthread_atfork(nullptr, nullptr, [] {
      ++forks;
      pools = new Pools;
    });
    return new Pools;
  }();
  return *pools;
}

/// LLVM's pool ends the process if a thread fails to start, so this tries first.
bool canStartThreads(unsigned count) {
  std::latch allTried(1);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  try {
    while (threads.size() < count)
      threads.emplace_back([&] { allTried.wait(); });
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): the count tells.
  }
  allTried.count_down();
  return threads.size() == count;
}

/// The pool starts a thread only when all others are busy.
void startAllThreads(llvm::ThreadPoolInterface &pool) {
  // They inherit this mask, and so leave the program's signals to its own threads.
  sigset_t blocked, usual;
  sigfillset(&blocked);
  for (int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF})
    sigdelset(&blocked, own);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  llvm::scope_exit restore([&] { pthread_sigmask(SIG_SETMASK, &usual, nullptr); });

  auto allQueued = std::make_shared<std::latch>(1);
  for (unsigned started = 0; started < pool.getMaxConcurrency(); ++started)
    pool.async([allQueued] { allQueued->wait(); });
  allQueued->count_down();
}

} // namespace

unsigned availableCores() {
  return std::min(llvm::hardware_concurrency().compute_thread_count(), maxThreads);
}

llvm::ThreadPoolInterface *sharedPool(unsigned size) {
  Pools &pools = poolsOfThisProcess();
  std::lock_guard lock(pools.mutex);
  if (auto found = pools.bySize.find(size); found != pools.bySize.end())
    return &found->second;
  if (!canStartThreads(size))
    return nullptr;
  auto &pool = pools.bySize.try_emplace(size, llvm::hardware_concurrency(size)).first->second;
  startAllThreads(pool);
  return &pool;
}

unsigned forkCount() { return forks; }

} // namespace keel::jit
