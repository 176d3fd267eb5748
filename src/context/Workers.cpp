#include "context/Workers.h"

#include "context/Boundary.h"
#include "context/ThreadPool.h"
#include "platform/Threads.h"

#include <atomic>
#include <sys/resource.h>

namespace keel {
namespace {

/// Trying takes longer than a small run does, so a success is remembered. Not so in a limited
/// address space, which the IR uses up.
bool mayUseThreads(unsigned count) {
  static std::atomic<unsigned> mostStarted = 0;
  rlimit space{};
  getrlimit(RLIMIT_AS, &space);
  if (count <= mostStarted && space.rlim_cur == RLIM_INFINITY)
    return true;
  if (!canStartThreads(count))
    return false;
  mostStarted = count;
  return true;
}

} // namespace

void Workers::startRunning(Lock &lock) {
  changed.wait(lock, [&] { return !paused; });
  ++running;
}

void Workers::stopRunning(const Lock &) {
  --running;
  changed.notify_all();
}

void Workers::asyncEnqueue(llvm::unique_function<void()> task, llvm::ThreadPoolTaskGroup *group) {
  if (!usesThreads)
    usesThreads = mayUseThreads(pool.getMaxConcurrency());
  if (!*usesThreads)
    return call.runTask(task);

  auto counted = [this, group, task = std::move(task)]() mutable {
    Lock lock(mutex);
    startRunning(lock);
    lock.unlock();
    call.runTask(task);
    lock.lock();
    if (--unfinished[group] == 0)
      unfinished.erase(group);
    stopRunning(lock);
  };
  // The task waits for this lock, so it is counted before it can end, and only if it is queued.
  Lock lock(mutex);
  unsigned &count = unfinished[group];
  try {
    group ? pool.async(*group, std::move(counted)) : pool.async(std::move(counted));
    ++count;
  } catch (const std::bad_alloc &) {
    if (count == 0)
      unfinished.erase(group);
    firstFault = Fault{Fault::Kind::OutOfMemory, {}};
  }
}

void Workers::serveUntil(llvm::function_ref<bool()> isDone) {
  Lock lock(mutex);
  while (!isDone()) {
    Request *request = nullptr;
    if (!requests.empty()) {
      request = requests.front();
      requests.erase(requests.begin());
    }
    lock.unlock();
    if (request)
      call.callBackHere(request->callback);
    Boundary::shouldStop();
    lock.lock();
    if (request) {
      request->done = true;
      changed.notify_all();
    }
    changed.wait_for(lock, signalCheckInterval / 2, [&] { return isDone() || !requests.empty(); });
  }
}

void Workers::wait() {
  serveUntil([&] { return unfinished.empty(); });
}

void Workers::wait(llvm::ThreadPoolTaskGroup &group) {
  if (isCaller())
    return serveUntil([&] { return !unfinished.contains(&group); });
  Lock lock(mutex);
  stopRunning(lock);
  lock.unlock();
  pool.wait(group);
  lock.lock();
  startRunning(lock);
}

std::optional<Fault> Workers::finish() {
  wait();
  return std::move(firstFault);
}

void Workers::pause() {
  Lock lock(mutex);
  paused = true;
  forksAtPause = ThreadPool::countForks();
  changed.wait(lock, [&] { return running == 0; });
}

/// For the child of a callback's fork(), in which the tasks will never end.
void Workers::forgetThreads() {
  // The threads that are gone still count as waiting for these.
  std::construct_at(&mutex);
  std::construct_at(&changed);
  usesThreads = false;
  if (unfinished.empty())
    return;
  unfinished.clear();
  requests.clear();
  firstFault = Fault{Fault::Kind::Crash, "it cannot go on in a child that a hook has forked"};
  call.stopping = true;
}

void Workers::resume() {
  if (forksAtPause != ThreadPool::countForks())
    forgetThreads();
  Lock lock(mutex);
  paused = false;
  changed.notify_all();
}

void Workers::askCaller(llvm::function_ref<void()> callback) {
  Request request{callback};
  Lock lock(mutex);
  requests.push_back(&request);
  stopRunning(lock);
  changed.wait(lock, [&] { return request.done; });
  startRunning(lock);
}

void Workers::noteFault(Fault fault) {
  Lock lock(mutex);
  if (!firstFault)
    firstFault = std::move(fault);
}

} // namespace keel
