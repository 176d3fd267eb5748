// What a module may contain, and which of its promises are believed.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Emits an error at the first op that would be unsafe in a way that no check can catch.
mlir::LogicalResult admit(mlir::ModuleOp module);

/// The host has one kind of memory.
void dropMemorySpaces(mlir::ModuleOp module);

/// Removes what lets MLIR or LLVM assume something unchecked: alignments, flags against overflow,
/// distinct objects. Poison becomes a number. The result is the same wherever they were true.
void dropPromises(mlir::ModuleOp module);

/// Removes the attributes that would reach the LLVM dialect and change a layout or a calling
/// convention. Both sides of a call inside the module are ours; external functions keep theirs.
void dropConventions(mlir::ModuleOp module);

/// Emits an error at the first op of a dialect that Keel lacks, or else at the first on tensors
/// that has no form on buffers.
mlir::LogicalResult checkBufferizable(mlir::ModuleOp module);

/// Emits an error at the op that is to blame if anything but the LLVM dialect is left.
mlir::LogicalResult checkFullyLowered(mlir::ModuleOp module);

} // namespace keel::jit
