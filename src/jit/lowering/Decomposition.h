// Rewrites for the ops that no registered pass lowers, or lowers well. An op that they cannot take
// stays, and is later reported as one that cannot be lowered.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Rewrites softmax, pack, unpack and bit casts into structured ops, pads and slices.
void decomposeAggregates(mlir::ModuleOp module);

/// Rewrites them into fills and slices.
void decomposePadsAndConcats(mlir::ModuleOp module,
                             llvm::function_ref<bool(mlir::Operation *)> isKept = nullptr);

/// Makes loops of the linalg ops on buffers whose reach cannot be worked out beforehand.
void decomposeIrregularOps(mlir::ModuleOp module);

/// Rewrites scans, and loads and stores of more than one dimension.
void decomposeVectors(mlir::ModuleOp module);

/// Rewrites the extraction and insertion of a row of a vector that is chosen at run time.
void decomposeRowAccesses(mlir::ModuleOp module);

/// Rewrites `complex.bitcast` into shifts.
void decomposeComplexCasts(mlir::ModuleOp module);

/// Calls libm for what LLVM has no intrinsic for, or MLIR would expand imprecisely, and rewrites
/// the tests of a number's class.
void decomposeMath(mlir::ModuleOp module);

} // namespace keel::jit
