// What the region builders of linalg's named ops rely on without checking.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// How many block arguments the op's region builder reads. An elementwise op must have its kind.
unsigned expectedOperandCount(mlir::Operation *op);

/// The region builders written in C++ go on after a type that they cannot handle. This names a
/// generated op that accepts the same types and does stop, or is empty if `op` needs none.
std::string checkedTwinOf(mlir::Operation *op);

/// MLIR's casts take the parts of every complex number for floats.
bool castsComplexIntegers(mlir::TypeRange types);

} // namespace keel
