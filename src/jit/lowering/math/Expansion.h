// The C library has no vector forms of its functions, so on floats of up to 32 bits they are
// spelled out. Scalars that stand for a tensor's elements get the same formulas, and hence the same
// results.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Gives the functions in the bodies of linalg ops the fast-math flag `afn`, which stays with them
/// however those ops are fused, tiled or made into loops.
void markElementwiseMath(mlir::ModuleOp module);

/// Spells out the functions on vectors and on scalars with `afn`, and most integer powers.
void expandMath(mlir::ModuleOp module);

} // namespace keel::jit
