// One call into compiled code: the memory it allocates, and the way out when it fails.

#pragma once

#include "jit/runtime/Engine.h"

#include "llvm/ADT/SmallPtrSet.h"

#include <csetjmp>

namespace keel::jit {

/// Owns every buffer that the code has allocated and not freed, so that neither a failed check nor
/// a forgotten dealloc leaks. Compiled code has no destructors, and so may be left by longjmp.
class Call {
public:
  enum class Outcome { Returned, CheckFailed, OutOfMemory, BadFree, Aborted };

  /// Makes the code of `engine` allocate and fail through the current Call.
  static llvm::Error defineRuntime(Engine &engine);

  Call() = default;
  Call(const Call &) = delete;
  ~Call();

  Outcome run(PackedFunction function, void **arguments);

  bool owns(void *buffer) const { return buffers.contains(buffer); }
  /// Makes freeing `buffer` the caller's job.
  void release(void *buffer) { buffers.erase(buffer); }

  /// After CheckFailed, the number of the check and its two values. After OutOfMemory, the size.
  int64_t details[3] = {};

private:
  [[noreturn]] static void leave(Outcome outcome, int64_t a = 0, int64_t b = 0, int64_t c = 0);
  static void *allocate(size_t alignment, size_t size);
  static void deallocate(void *buffer);

  llvm::SmallPtrSet<void *, 8> buffers;
  std::jmp_buf resume;
  Outcome outcome = Outcome::Returned;
};

} // namespace keel::jit
