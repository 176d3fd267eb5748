#include "jit/runtime/Team.h"

#include "context/ThreadPool.h"
#include "jit/runtime/Pool.h"

#include <thread>

namespace keel::jit {
namespace {

using namespace std::chrono_literals;

/// How much of a job is handed out before each round, in 54ths.
constexpr int64_t roundStarts[] = {0, 36, 48, 52, 54};
constexpr int numRounds = std::size(roundStarts) - 1;

/// Waits without sleeping, but only for about as long as a sleep and a wake-up would take.
bool becomesTrueSoon(llvm::function_ref<bool()> condition) {
  auto end = std::chrono::steady_clock::now() + 200us;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end)
      return false;
    std::this_thread::yield();
  }
  return true;
}

} // namespace

int Team::Job::numParts() const { return int(std::min(count, numRounds * threads)); }

int64_t Team::Job::startOf(int part) const {
  if (numParts() == count)
    return part;
  if (part == numParts())
    return count;
  int64_t round = part / threads, turn = part % threads;
  int64_t share = roundStarts[round] * (threads - turn) + roundStarts[round + 1] * turn;
  return int64_t(__int128(count) * share / __int128(roundStarts[numRounds] * threads));
}

Team::Team(unsigned size) : size(size), forks(ThreadPool::countForks()) {
  std::fegetenv(&environment);
}

Call::Outcome Team::share(Call &call, Task task, void *state, int64_t count, int64_t work) {
  if (hasForked())
    return Call::Outcome::Forked;
  job = {task, state, count, std::min({int64_t(size), count, work / minWork})};
  unfinished = job.numParts();
  untaken = job.numParts();
  recruit(job.threads - 1);

  // Only this thread may run Python's signal handlers.
  auto shouldStop = [&] {
    if (!failed && call.shouldStop())
      fail(Call::Outcome::Interrupted);
    return failed || hasForked();
  };
  while (!hasForked() && runPart(shouldStop, call.frameBytes))
    ;
  awaitHelpers(shouldStop);
  if (call.wasInterrupted)
    return Call::Outcome::Interrupted;
  if (hasForked())
    return Call::Outcome::Forked;
  call.details = failureDetails;
  return failure;
}

void Team::recruit(unsigned wanted) {
  if (helpers >= wanted)
    return;
  try {
    llvm::ThreadPoolInterface *pool = sharedPool(size - 1);
    for (unsigned present = helpers; pool && present < wanted; ++present) {
      ++helpers;
      pool->async([self = shared_from_this()] { self->help(); });
    }
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): this thread does the work.
  }
}

void Team::help() {
  std::fesetenv(&environment);
  auto shouldStop = [&] { return failed.load(); };
  while (becomesTrueSoon([&] { return untaken > 0 || dismissed; }) && !dismissed)
    runPart(shouldStop, 0);
  --helpers;
}

bool Team::runPart(llvm::function_ref<bool()> shouldStop, size_t frameBytes) {
  int left = untaken;
  while (left > 0 && !untaken.compare_exchange_weak(left, left - 1))
    ;
  if (left == 0)
    return false;
  int part = job.numParts() - left;
  if (int64_t first = job.startOf(part), end = job.startOf(part + 1); first < end && !failed) {
    Call call(shouldStop, /*threads=*/1);
    Call::Outcome outcome = call.run([&] { job.task(job.state, first, end); }, frameBytes);
    if (outcome != Call::Outcome::Returned)
      fail(outcome, call.details);
  }
  if (--unfinished == 0 && !hasForked()) {
    std::lock_guard lock(mutex);
    finished.notify_one();
  }
  return true;
}

void Team::awaitHelpers(llvm::function_ref<bool()> shouldStop) {
  auto isOver = [&] { return unfinished == 0 || hasForked(); };
  if (becomesTrueSoon(isOver))
    return;
  for (; !isOver(); shouldStop()) {
    std::unique_lock lock(mutex);
    finished.wait_for(lock, 10ms, isOver);
  }
}

void Team::fail(Call::Outcome outcome, const Call::Details &details) {
  if (!failed.exchange(true)) {
    failure = outcome;
    failureDetails = details;
  }
}

bool Team::hasForked() const { return forks != ThreadPool::countForks(); }

} // namespace keel::jit
