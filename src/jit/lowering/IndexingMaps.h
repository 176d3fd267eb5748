// What the indexing maps and the body of a linalg op allow.

#pragma once

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace keel::jit {

/// Whether `expr` is a sum of constants and of loops with constant factors, all of 32 bits.
bool isLinear(mlir::AffineExpr expr);
bool hasLinearIndices(mlir::linalg::LinalgOp op);

/// Whether every index is 0 or a sum of loops with positive factors. MLIR tiles no others rightly.
bool hasPlainIndices(mlir::linalg::LinalgOp op);

/// Whether each output has one element for each point of the parallel loops.
bool writesEachElementOnce(mlir::linalg::LinalgOp op);

/// Whether the body has no side effects, and will get no check of an access.
bool hasPureBody(mlir::linalg::LinalgOp op);

} // namespace keel::jit
