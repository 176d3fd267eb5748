// Keeps IR from being pulled from under MLIR, by another thread or by a callback.
//
//   Lease lease(op, "a pass");          Python cannot edit the tree of `op`,
//   Hold hold(anchor);                  nor touch the context at all, while the GIL is released,
//     ... MLIR calls back ...
//     Hold::Pause pause(hold);          but for a callback,
//     Lease::Opening opening(lease, scope, listener);      which may edit inside `scope`.

#pragma once

#include "lifetime/Refs.h"

#include "mlir/IR/PatternMatch.h"

namespace keel {

/// Says that MLIR is working on `op`. Edits to its tree throw until the lease ends.
class Lease {
public:
  class Opening;

  /// `worker` is a string literal that completes "was erased by ...". Throws if this thread may not
  /// edit the inside of `op`.
  Lease(const OpRef &op, const char *worker);
  Lease(const Lease &) = delete;
  ~Lease();

  /// Throws unless every lease lets this thread edit the attributes and regions of `op`.
  static void checkInside(Anchor &anchor, mlir::Operation *op) {
    if (LLVM_UNLIKELY(!anchor.leases.empty()))
      check(anchor, op, /*inside=*/true);
  }
  /// Throws unless every lease lets this thread change, move or erase `op` itself.
  static void checkWhole(Anchor &anchor, mlir::Operation *op) {
    if (LLVM_UNLIKELY(!anchor.leases.empty()))
      check(anchor, op, /*inside=*/false);
  }
  /// Throws unless this thread may make a use that leads into or out of the tree of `op`.
  static void checkCrossing(Anchor &anchor, mlir::Operation *op);

  /// Calls `notify` with the listener of each Opening around `op`.
  static void notify(Anchor &anchor, mlir::Operation *op,
                     llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify) {
    if (LLVM_UNLIKELY(!anchor.leases.empty()))
      notifyListeners(anchor, op, notify);
  }
  /// Tells the listener of each Opening around `block`.
  static void notifyBlockErased(Anchor &anchor, mlir::Block *block);

private:
  static void check(Anchor &anchor, mlir::Operation *op, bool inside);
  static void notifyListeners(Anchor &anchor, mlir::Operation *op,
                              llvm::function_ref<void(mlir::RewriterBase::Listener &)> notify);
  bool covers(mlir::Operation *other) const;
  bool isOpenToThisThread() const;

  OpRef op;
  const char *worker;
  std::thread::id thread = std::this_thread::get_id();
  Opening *opening = nullptr;
};

/// Lets the thread that took a lease edit the attributes and regions of `scope` from Python.
/// `listener`, if any, hears of each edit as it would from a rewriter. Needs the GIL.
class Lease::Opening {
public:
  Opening(Lease &lease, mlir::Operation *scope, mlir::RewriterBase::Listener *listener = nullptr);
  Opening(const Opening &) = delete;
  ~Opening();

  /// Call before MLIR goes on, whether or not the callback raised. MLIR would not expect uses that
  /// cross the border of the leased tree. Those from outside are given placeholders, and either
  /// kind throws ValueError.
  void checkNoCrossings();

private:
  friend class Lease;

  Lease &lease;
  mlir::Operation *scope;
  mlir::RewriterBase::Listener *listener;
  Opening *previous;
  bool mayHaveCrossings = false;
};

/// Releases the GIL. Other threads wait before they touch anything in the context.
class Hold {
public:
  explicit Hold(Anchor &anchor);
  Hold(const Hold &) = delete;
  ~Hold();

  /// Undoes a Hold for a while. Only for the thread that made the Hold.
  class Pause {
  public:
    explicit Pause(Hold &hold) : hold(hold) { hold.end(); }
    Pause(const Pause &) = delete;
    ~Pause() { hold.begin(); }

  private:
    Hold &hold;
  };

private:
  void begin();
  void end();

  Anchor &anchor;
  PyThreadState *threadState = nullptr;
};

} // namespace keel
