// What lifetimes need to know about a context. See Watch.h.

#pragma once

#include "compat/Uniquer.h"
#include "lifetime/ListIndex.h"
#include "python/Errors.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <mutex>
#include <thread>
#include <vector>

namespace keel {

class Cursor;
class TreeLock;
class UseCursor;
struct SleepingCursors;
struct Tree;
struct Watch;

/// Keeps other Python threads out of a context while MLIR works in it without the GIL. A Boundary
/// takes it, and whatever hands out a pointer into the context waits for it. All of this needs the
/// GIL, and waiting counts as running Python code.
class ContextMutex {
public:
  bool isHeld() const { return held; }
  bool isOrphaned() const { return orphaned; }

  /// Returns once no other thread holds it. None can take it before this one next runs Python code.
  /// Throws on Ctrl-C, and if the holder was left behind by fork() or the end of the interpreter.
  void await() const {
    if (LLVM_UNLIKELY(held))
      awaitOrThrow();
  }
  /// The same for code that cannot throw: deaf to Ctrl-C, and false if the holder is gone.
  bool tryAwait() const noexcept { return LLVM_LIKELY(!held) || awaitHolder(false); }

  /// Call it right after waiting.
  void lock();
  void unlock();

  /// For the child of a fork(), in which no other thread exists.
  void noteFork() { orphaned = held && holder != std::this_thread::get_id(); }

  /// Called, once, if the holder itself waits.
  mutable llvm::function_ref<void()> onHolderWaits;

private:
  void awaitOrThrow() const;
  bool awaitHolder(bool interruptible) const;

  bool held = false;
  bool orphaned = false;
  std::thread::id holder;
  mutable std::timed_mutex mutex;
};

class ContextBase {
public:
  ContextBase() = default;
  ContextBase(const ContextBase &) = delete;

  /// The Python context.
  nb::handle object() const { return self; }

  /// Changes whenever any IR in the context, or a mutable type, may have.
  uint64_t version() { return (sharedWithC ? ++edits : edits) + countStorageMutations(); }
  void noteEdit() { ++edits; }
  /// MLIR may have changed whatever a TreeLock lets it.
  void noteNativeEdit() {
    noteEdit();
    lists.forgetTransient();
  }
  /// MLIR is about to.
  void expectNativeEdit();
  /// From now on another extension may edit the IR at any time.
  void noteSharedWithC() {
    expectNativeEdit();
    sharedWithC = true;
  }
  bool isSharedWithC() const { return sharedWithC; }

  ContextMutex mutex;
  /// What to blame for the deaths that happen now.
  const char *destroyer = unknownDestroyer;
  static constexpr const char *unknownDestroyer = "native code";
  /// Trees with no handle that could not be freed yet.
  std::vector<Tree *> orphans;
  size_t orphansAfterSweep = 0;
  /// Op names, by hash, that have been found not to be terminators.
  std::array<const void *, 16> nonTerminators{};
  ListIndex lists{*this};
  /// Those that are awake, and the others by their upcoming node.
  llvm::SmallVector<Cursor *> cursors;
  llvm::DenseMap<const Watch *, SleepingCursors *> sleepingCursors;
  /// By the first use that they have not copied.
  llvm::DenseMap<mlir::OpOperand *, llvm::SmallPtrSet<UseCursor *, 1>> useCursors;
  /// The trees that may have gained a cross-tree use while a TreeLock existed.
  llvm::SmallPtrSet<Tree *, 4> newlyCrossed;
  llvm::SmallVector<TreeLock *, 2> treeLocks;

protected:
  nb::handle self;

private:
  uint64_t edits = 1;
  bool sharedWithC = false;
};

} // namespace keel
