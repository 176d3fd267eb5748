// What lifetimes need to know about a context. See Watch.h.

#pragma once

#include "python/Errors.h"

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <mutex>
#include <thread>
#include <vector>

namespace keel {

class Cursor;
class TreeLock;
struct Tree;

class ContextBase {
public:
  ContextBase() = default;
  ContextBase(const ContextBase &) = delete;

  /// The Python context.
  nb::handle object() const { return self; }

  /// Returns once no other thread is running MLIR in this context without the GIL. None can start
  /// before this thread next runs Python code.
  void await() const {
    if (LLVM_UNLIKELY(held))
      awaitHolder();
  }

  /// Changes whenever any IR in the context may have.
  uint64_t version() { return sharedWithC ? ++edits : edits; }
  /// Changes whenever an op or block may have been added, moved or removed.
  uint64_t layoutVersion() { return sharedWithC ? ++layoutEdits : layoutEdits; }
  void noteEdit() { ++edits; }
  void noteLayoutEdit() { ++edits, ++layoutEdits; }
  /// From now on another extension may edit the IR at any time.
  void noteSharedWithC() { sharedWithC = true; }
  bool isSharedWithC() const { return sharedWithC; }

  /// What to blame for the deaths that happen now.
  const char *destroyer = unknownDestroyer;
  static constexpr const char *unknownDestroyer = "native code";
  /// Trees with no handle that could not be freed yet.
  std::vector<Tree *> orphans;
  size_t orphansAfterSweep = 0;
  /// Op names, by hash, that have been found not to be terminators.
  std::array<const void *, 16> nonTerminators{};
  llvm::SmallVector<Cursor *> cursors;
  llvm::SmallVector<TreeLock *, 2> treeLocks;

  /// Whether `holder` is running MLIR without the GIL; it owns `holding` meanwhile. See
  /// ContextLock.
  bool held = false;
  std::thread::id holder;
  mutable std::mutex holding;

protected:
  nb::handle self;

private:
  void awaitHolder() const;

  uint64_t edits = 1;
  uint64_t layoutEdits = 1;
  bool sharedWithC = false;
};

} // namespace keel
