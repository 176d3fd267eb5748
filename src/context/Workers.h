// The threads of one parallel run: the view of a thread pool that a Boundary gives to MLIR.
//
// Each task runs as part of the boundary. The thread that called MLIR, which would only wait, runs
// the callbacks that tasks ask for and looks for Ctrl-C.

#pragma once

#include "platform/CrashGuard.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/ThreadPool.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace keel {

class Boundary;

class Workers final : public llvm::ThreadPoolInterface {
public:
  Workers(Boundary &call, llvm::ThreadPoolInterface &pool) : call(call), pool(pool) {}

  bool isCaller() const { return std::this_thread::get_id() == caller; }

  // For the caller, without the GIL.

  /// Returns once each task has ended or is waiting. None goes on before resume().
  void pause();
  void resume();
  /// Waits for all tasks, and returns the first fault among them.
  std::optional<Fault> finish();

  // For a task.

  /// Has the caller run `callback`, and waits for that.
  void askCaller(llvm::function_ref<void()> callback);
  void noteFault(Fault fault);

  void wait() override;
  void wait(llvm::ThreadPoolTaskGroup &group) override;
  unsigned getMaxConcurrency() const override { return pool.getMaxConcurrency(); }

private:
  using Lock = std::unique_lock<std::mutex>;
  struct Request {
    llvm::function_ref<void()> callback;
    bool done = false;
  };

  void asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *group) override;
  void startRunning(Lock &lock);
  void stopRunning(const Lock &lock);
  void forgetThreads();
  void serveUntil(llvm::function_ref<bool()> isDone);

  Boundary &call;
  llvm::ThreadPoolInterface &pool;
  std::thread::id caller = std::this_thread::get_id();
  std::optional<bool> usesThreads;
  unsigned forksAtPause = 0;

  std::mutex mutex;
  std::condition_variable changed;
  /// The tasks of each group that have not ended.
  llvm::SmallDenseMap<llvm::ThreadPoolTaskGroup *, unsigned> unfinished;
  /// The tasks that are inside MLIR now.
  unsigned running = 0;
  bool paused = false;
  llvm::SmallVector<Request *> requests;
  std::optional<Fault> firstFault;
};

} // namespace keel
