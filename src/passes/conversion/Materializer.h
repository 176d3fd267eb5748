// Settles what each surviving op will use, while a conversion can still be undone.
//
// It does what the driver would do after its commit: it follows replacements, lets casts cancel,
// and has the type converters build what remains. The driver then finds none of its casts in use.

#pragma once

#include "passes/conversion/Conversion.h"

namespace keel {

class Materializer {
public:
  Materializer(Conversion &conversion, mlir::ConversionPatternRewriter &rewriter)
      : conversion(conversion), rewriter(rewriter), state(rewriter.getImpl()) {}

  /// Works on `extent` and all in it. If it fails, it has reported why, and has changed nothing
  /// that the driver would not undo.
  bool run(mlir::Operation *extent);

private:
  using Values = llvm::SmallVector<mlir::Value, 1>;

  bool isGone(mlir::Operation *op) const {
    return !op || conversion.replacements.isErased(op, rewriter);
  }
  bool visit(mlir::Operation *op);
  /// These are null or empty after an error.
  mlir::Value followReplacements(mlir::Value value);
  mlir::Value settle(mlir::Value value);
  Values settleCast(mlir::Operation *cast);
  Values materialize(mlir::Operation *cast, mlir::ValueRange inputs);
  /// Inside a callback. Empty if the function passes.
  Values ask(nb::handle function, mlir::Operation *cast, mlir::ValueRange inputs);
  void reportErased(mlir::Value value);

  Conversion &conversion;
  mlir::ConversionPatternRewriter &rewriter;
  mlir::detail::ConversionPatternRewriterImpl &state;
  /// The ops to visit, and the one that is being visited.
  std::vector<mlir::Operation *> pending;
  mlir::Operation *user = nullptr;
  /// Those that are erased and have regions.
  std::vector<mlir::Operation *> erased;
  llvm::DenseMap<mlir::Value, mlir::Value> replacements;
  /// Empty while the cast is being settled.
  llvm::DenseMap<mlir::Operation *, Values> casts;

  struct Change {
    mlir::Operation *user;
    unsigned index;
    mlir::Value from, to;
  };
  std::vector<Change> changes;
};

} // namespace keel
