// Keeps IR from being pulled from under MLIR, by another thread or by a callback.
// A Transformation takes the lock.

#pragma once

#include "lifetime/Refs.h"

#include "mlir/IR/PatternMatch.h"

namespace keel {

class Recorder;

/// Says that MLIR is working on `op`. Edits to its tree throw until the lock ends.
class TreeLock {
public:
  class EditScope;

  /// `worker` is a string literal that completes "was erased by ...". MLIR may change the inside of
  /// `reach`, which is `op` or lies around it. Throws if this thread may not edit the inside of
  /// `op`.
  TreeLock(const OpRef &op, const OpRef &reach, const char *worker);
  /// For work that only reads the tree of `op`; with an empty `op`, any tree of the context.
  TreeLock(ContextBase &context, const OpRef &op, const char *worker);
  /// For an analysis of the tree of `op`, which changes no IR between its calls to Python.
  struct Query {};
  TreeLock(const OpRef &op, Query);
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
  /// Whether checkWhole() would pass.
  static bool allowsWhole(ContextBase &context, mlir::Operation *op);
  /// Whether MLIR is working on the tree of `op`.
  static bool isLocked(ContextBase &context, mlir::Operation *op);
  /// Whether MLIR may change the inside of `op`.
  static bool mayChange(ContextBase &context, mlir::Operation *op);
  /// Whether the work that this thread has MLIR do may change any IR that Python can see.
  static bool mayBeEditing(ContextBase &context) {
    return !context.treeLocks.empty() && !isInQuery(context);
  }
  /// Throws unless this thread may make a use that leads into or out of the tree of `op`.
  static void checkCrossTreeUse(ContextBase &context, mlir::Operation *op);

  /// See Recorder::of().
  static Recorder *recorderOf(ContextBase &context, mlir::Operation *op);
  /// Whether any EditScope has a listener.
  static bool hasListeners(ContextBase &context);

  /// Calls `notify` with the listener of the innermost EditScope around `op`. To those further out,
  /// all that the inner lock may change has left until it ends.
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
  static EditScope *innermostScope(ContextBase &context, mlir::Operation *op);
  static void notifyListeners(ContextBase &context, mlir::Operation *op,
                              llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify);
  static bool isInQuery(ContextBase &context);
  bool covers(mlir::Operation *other) const;
  bool isOpenToThisThread() const;

  ContextBase &context;
  OpRef op, reach;
  const char *worker;
  std::thread::id thread = std::this_thread::get_id();
  EditScope *editScope = nullptr;
  bool isQuery = false;
};

/// Lets the thread that took a lock edit the attributes and regions of `scope` from Python.
/// `listener`, if any, hears of each edit as it would from a rewriter. Needs the GIL.
class TreeLock::EditScope {
public:
  EditScope(TreeLock &lock, mlir::Operation *scope,
            mlir::RewriterBase::Listener *listener = nullptr, Recorder *recorder = nullptr);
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
  Recorder *recorder;
  EditScope *previous;
  bool mayHaveCrossTreeUses = false;
};

} // namespace keel
