// The default schedule: fusion while the IR is on tensors, then blocking and vectors on buffers.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Lets the product and the sum of each contraction become one instruction. Comes before fusion, so
/// that terms which are fused into a sum still round as they were written.
void allowFusedMultiplyAdd(mlir::ModuleOp module);

/// Merges chains of elementwise `linalg.generic`s where that repeats no work.
void fuseElementwise(mlir::ModuleOp module);

/// Computes a contraction block by block inside the loops of its elementwise consumer.
void fuseContractionConsumers(mlir::ModuleOp module);

/// Tiles, packs and vectorises the linalg ops on buffers. Leaves alone those it cannot improve.
void scheduleBuffers(mlir::ModuleOp module);

} // namespace keel::jit
