// Weights that pass through arithmetic, such as a dequantisation or a folded batch norm.

#pragma once

#include "jit/runtime/Abi.h"

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Computes now the operands of products that depend only on constants, so that they can be packed.
/// Each becomes an external global, whose contents are added to `computed`. If a check fails on the
/// way, the ops stay, for a call to raise the error. Fails only if they cannot be lowered.
mlir::LogicalResult precomputeWeights(mlir::ModuleOp module,
                                      std::vector<ExternalConstant> &computed);

} // namespace keel::jit
