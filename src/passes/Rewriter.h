// Applies a set of patterns to one op at a time, on behalf of a driver.
//
// The patterns never see the driver's own rewriter. This one hears of every edit, whether it comes
// from Python or from PDL, so the driver can check the edits before it acts on them.

#pragma once

#include "context/Transformation.h"
#include "passes/PatternHost.h"
#include "passes/RewriteLog.h"

#include "mlir/Rewrite/PatternApplicator.h"
#include "llvm/ADT/SetVector.h"

namespace keel {

class Rewriter final : public mlir::PatternRewriter, PatternHost, mlir::RewriterBase::Listener {
public:
  /// Patterns may edit the inside of `scope`. Use it only with the GIL.
  Rewriter(Transformation &run, OpRef scope);

  /// The Rewriter that a pattern was given, or null under another extension's driver.
  static Rewriter *of(mlir::PatternRewriter &rewriter);

  /// Makes `op` the one that is being matched. `driver` hears of each erasure at once; the other
  /// edits are in edits() afterwards.
  void start(mlir::Operation *op, mlir::RewriterBase::Listener *driver);
  /// Starts, and returns whether a pattern applied, or else erased something.
  bool apply(mlir::PatternApplicator &applicator, mlir::Operation *op,
             mlir::RewriterBase::Listener *driver = nullptr);
  const RewriteLog &edits() const { return record; }

  Transformation &run() const { return owner; }

  /// Inside Transformation::callBack(): calls `function` with a rewrite.PatternRewriter, and
  /// returns whether its result means success. Without `mayEdit` the IR is read-only.
  bool callPython(bool mayEdit, llvm::function_ref<nb::object(nb::handle)> function);

  // These serve PDL. Its erasures wait until the pattern ends, since it may name an op again.
  bool canRecoverFromRewriteFailure() const override { return true; }
  void eraseOp(mlir::Operation *op) override;
  void replaceOp(mlir::Operation *op, mlir::ValueRange values) override;
  void replaceOp(mlir::Operation *op, mlir::Operation *replacement) override;

private:
  Position insertionPoint() override;

  void eraseDoomed();
  void tellDriverOfErasure(mlir::Operation *op);

  void notifyOperationInserted(mlir::Operation *op, InsertPoint previous) override;
  void notifyBlockInserted(mlir::Block *block, mlir::Region *previous,
                           mlir::Region::iterator) override;
  void notifyBlockErased(mlir::Block *block) override;
  void notifyOperationModified(mlir::Operation *op) override;
  void notifyOperationErased(mlir::Operation *op) override;

  Transformation &owner;
  OpRef scope;
  /// The op that is being matched.
  OpRef root;
  mlir::RewriterBase::Listener *driver = nullptr;
  RewriteLog record;
  /// The rewrite.PatternRewriter of the last call.
  nb::object lent;
  llvm::SmallSetVector<mlir::Operation *, 4> doomed;
  /// The ops that the driver has been told are erased.
  llvm::SmallPtrSet<mlir::Operation *, 8> gone;
};

} // namespace keel
