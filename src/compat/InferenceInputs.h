// What the type inference of single ops trusts, and neither checks nor states in ODS.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// Fails, with the reason as a diagnostic, if inferring the types of `op` would corrupt memory or
/// make an invalid type.
mlir::LogicalResult checkUnstatedInferenceInputs(mlir::Operation *op);

} // namespace keel
