// Which buffer each tensor will be computed into.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Whether `op` is a pad or a concatenation that assignDestinations() will take care of.
bool canAssembleInPlace(mlir::Operation *op);

/// Gives each linalg op a destination of its own, so that its layout can be chosen freely, or else
/// its place in a pad or a concatenation. Puts each reduction between the ops that start and finish
/// it, where scheduleBuffers() looks for them. Nothing may merge equal ops after this.
void assignDestinations(mlir::ModuleOp module);

} // namespace keel::jit
