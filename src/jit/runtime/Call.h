// One call into compiled code: its memory, its stack, and the way out when it fails.

#pragma once

#include "jit/runtime/Abi.h"
#include "jit/runtime/Engine.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <array>
#include <csetjmp>

namespace keel::jit {

class Team;

/// Owns every buffer that the code has allocated and not freed, so that neither a failed check nor
/// a forgotten dealloc leaks. Compiled code has no destructors, and so may be left by longjmp. That
/// happens only where it calls the runtime, never from a signal handler.
class Call {
public:
  enum class Outcome {
    Returned,
    CheckFailed,
    OutOfMemory,
    BadFree,
    StackOverflow,
    Interrupted,
    /// In the child of a fork(), which lacks the threads that were at work.
    Forked,
    Aborted
  };
  using Details = std::array<int64_t, 3>;

  /// One of the functions through which code allocates and fails in the Call that runs it, or null.
  static void *findRuntime(llvm::StringRef symbol);

  /// The code asks `isInterrupted` every few dozen microseconds, on the calling thread.
  Call(llvm::function_ref<bool()> isInterrupted, unsigned threads)
      : isInterrupted(isInterrupted), threads(threads) {}
  Call(const Call &) = delete;
  ~Call();

  /// `frameBytes` is the most stack that the code takes without looking at its Limits.
  Outcome run(llvm::function_ref<void()> code, size_t frameBytes);

  /// What the `allocated` field of a descriptor stands for. Null for the ticket of a freed buffer.
  void *resolve(void *allocated) const;
  bool owns(void *buffer) const { return buffers.contains(buffer); }
  /// Makes freeing `buffer` the caller's job.
  void release(void *buffer) { buffers.erase(buffer); }

  /// After CheckFailed, the number of the check and its two values. After OutOfMemory, the size.
  Details details = {};

private:
  friend class Team;

  bool shouldStop() { return wasInterrupted = wasInterrupted || isInterrupted(); }
  [[noreturn]] static void leave(Outcome outcome, int64_t a = 0, int64_t b = 0, int64_t c = 0);
  static void *allocate(size_t alignment, size_t size);
  static void deallocate(void *allocated);
  static intptr_t issueTicket(void *buffer);
  static void runInParallel(Task task, void *state, int64_t count, int64_t work);

  Limits limits;
  llvm::function_ref<bool()> isInterrupted;
  bool wasInterrupted = false;
  unsigned threads;
  size_t frameBytes = 0;
  /// Formed for the first kernel that is worth sharing.
  std::shared_ptr<Team> team;
  llvm::SmallPtrSet<void *, 8> buffers;
  /// Tickets count down from -1, which no address does.
  llvm::DenseMap<intptr_t, void *> tickets;
  intptr_t lastTicket = 0;
  std::jmp_buf resume;
  Outcome outcome = Outcome::Returned;
};

} // namespace keel::jit
