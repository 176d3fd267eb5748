// Keeps IR from being pulled from under MLIR, by another thread or by a callback.
// A Transformation takes the lock.

#pragma once

#include "lifetime/Refs.h"

#include "mlir/IR/PatternMatch.h"

namespace keel {

/// Says that MLIR is working on `op`. Edits to its tree throw until the lock ends.
class TreeLock {
public:
  class EditScope;

  /// `worker` is a string literal that completes "was erased by ...". MLIR may change the inside of
  /// `reach`, which is `op` or lies around it. Throws if this thread may not edit the inside of
  /// `op`.
  TreeLock(const OpRef &op, const OpRef &reach, const char *worker);
  TreeLock(const TreeLock &) = delete;
  ~TreeLock();

  /// Throws unless every lock lets this thread edit the attributes and regions of `op`.
  static void checkInside(ContextBase &context, mlir::Operation *op) {
    if (LLVM_UNLIKELY(!context.treeLocks.empty()))
      check(context, op, /*inside=*/true);
  }
  /// Throws unless every lock lets this thread change, move or erase `op` itself.
  static void checkWhole(ContextBase &context, mlir::Operation *op) {
    if (LLVM_UNLIKELY(!context.treeLocks.empty()))
      check(context, op, /*inside=*/false);
  }
  /// Whether MLIR is working on the tree of `op`.
  static bool isLocked(ContextBase &context, mlir::Operation *op);
  /// Whether MLIR may change the inside of `op`.
  static bool mayChange(ContextBase &context, mlir::Operation *op);
  /// Throws unless this thread may make a use that leads into or out of the tree of `op`.
  static void checkCrossTreeUse(ContextBase &context, mlir::Operation *op);

  /// Calls `notify` with the listener of each EditScope around `op`.
  static void notify(ContextBase &context, mlir::Operation *op,
                     llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify) {
    if (LLVM_UNLIKELY(!context.treeLocks.empty()))
      notifyListeners(context, op, notify);
  }
  /// The same for `block`.
  static void notify(ContextBase &context, mlir::Block *block,
                     llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify);

private:
  static void check(ContextBase &context, mlir::Operation *op, bool inside);
  static void notifyListeners(ContextBase &context, mlir::Operation *op,
                              llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify);
  bool covers(mlir::Operation *other) const;
  bool isOpenToThisThread() const;

  OpRef op, reach;
  const char *worker;
  std::thread::id thread = std::this_thread::get_id();
  EditScope *editScope = nullptr;
};

/// Lets the thread that took a lock edit the attributes and regions of `scope` from Python.
/// `listener`, if any, hears of each edit as it would from a rewriter. Needs the GIL.
class TreeLock::EditScope {
public:
  EditScope(TreeLock &lock, mlir::Operation *scope,
            mlir::RewriterBase::Listener *listener = nullptr);
  EditScope(const EditScope &) = delete;
  ~EditScope();

  /// Call before MLIR goes on, whether or not the callback raised. MLIR would not expect uses that
  /// cross the border of the locked tree. Those from outside are given placeholders, and either
  /// kind throws ValueError.
  void checkNoCrossTreeUses();

private:
  friend class TreeLock;

  TreeLock &lock;
  mlir::Operation *scope;
  mlir::RewriterBase::Listener *listener;
  EditScope *previous;
  bool mayHaveCrossTreeUses = false;
};

} // namespace keel
