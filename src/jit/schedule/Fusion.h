// The default schedule on tensors.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Whether `op` is a broadcast, a transposition or a fill, which costs nothing to repeat.
bool onlyForwards(mlir::Operation *op);

/// Lets the product and the sum of each contraction become one instruction, on at least f32. Comes
/// before fusion, so that terms which are fused into a sum still round as they were written.
void relaxContractions(mlir::ModuleOp module);

/// Merges chains of elementwise `linalg.generic`s where that repeats no work.
void fuseElementwise(mlir::ModuleOp module);

} // namespace keel::jit
