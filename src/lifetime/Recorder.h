// Takes down Python's edits during a dialect conversion, which has to be able to undo them.
//
// Nothing is destroyed meanwhile: an erased op stays in its block, and an erased block leaves its
// region, until the conversion has succeeded. An edit that cannot be recorded is refused.

#pragma once

#include "lifetime/TreeLock.h"

namespace keel {

class Recorder {
public:
  /// The one that is recording the edits to the tree of `op`, or null.
  static Recorder *of(ContextBase &context, mlir::Operation *op) {
    return LLVM_LIKELY(context.treeLocks.empty()) ? nullptr : TreeLock::recorderOf(context, op);
  }
  /// Throws RuntimeError if there is one. `edit` says what is impossible, and `advice` what to do.
  static void refuse(ContextBase &context, mlir::Operation *op, llvm::StringRef edit,
                     llvm::StringRef advice) {
    if (of(context, op))
      throwRuntimeError("{0} during a dialect conversion, which could not undo that; {1}", edit,
                        advice);
  }

  /// Whether the op, or one around it, has been erased or replaced.
  virtual bool isErased(mlir::Operation *op) const = 0;
  /// Whether the running pattern made it, so that undoing the pattern destroys it.
  virtual bool isNew(mlir::Operation *op) const = 0;
  virtual bool isNew(mlir::Block *block) const = 0;

  /// Its attributes, operands, successors or location are about to change.
  virtual void willModify(mlir::Operation *op) = 0;
  /// These two include all that is inside.
  virtual void noteCreated(mlir::Operation *op) = 0;
  virtual void noteCreated(llvm::ArrayRef<mlir::Block *> blocks) = 0;
  virtual void noteMoved(mlir::Operation *op, mlir::OpBuilder::InsertPoint previous) = 0;
  virtual void noteMoved(mlir::Block *block, mlir::Region *previous,
                         mlir::Region::iterator before) = 0;
  /// All uses of `from` have gone to `to`.
  virtual void noteRedirected(mlir::Value from, mlir::Value to) = 0;

  /// These three make the edit themselves, or throw and change nothing.
  virtual void erase(mlir::Operation *op) = 0;
  virtual void erase(mlir::Block *block) = 0;
  virtual void replace(mlir::Operation *op,
                       llvm::SmallVector<llvm::SmallVector<mlir::Value>> &&replacements) = 0;

protected:
  ~Recorder() = default;
};

/// Whether `op` is still there only because a conversion has not ended.
inline bool isErased(ContextBase &context, mlir::Operation *op) {
  Recorder *recorder = Recorder::of(context, op);
  return recorder && recorder->isErased(op);
}

} // namespace keel
