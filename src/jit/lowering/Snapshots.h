// Tensors that are made from memrefs.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Whether anything in `module` may write to a memref or free one.
bool mayChangeBuffers(mlir::ModuleOp module);

/// A `bufferization.to_tensor` without `restrict` gives what the memref holds at that moment,
/// whatever happens to it later. MLIR bufferizes only the other kind, so each gets a copy of its
/// own, unless the module changes no memref at all.
void snapshotBuffers(mlir::ModuleOp module);

} // namespace keel::jit
