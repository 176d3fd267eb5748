#include "jit/runtime/Pool.h"

#include "platform/Threads.h"

#include "llvm/ADT/ScopeExit.h"

#include <csignal>
#include <latch>
#include <map>
#include <pthread.h>

namespace keel::jit {
namespace {

/// Never destroyed: at exit a call may still run, and after a fork there is nobody to join.
struct Pools {
  std::mutex mutex;
  std::map<unsigned, llvm::DefaultThreadPool> bySize;
};

Pools &poolsOfThisProcess() {
  static Pools *pools = [] {
    pthread_atfork(nullptr, nullptr, [] { pools = new Pools; });
    return new Pools;
  }();
  return *pools;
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

} // namespace keel::jit
