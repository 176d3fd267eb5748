// What MLIR can infer about the loops of contractions and convolutions.

#pragma once

#include "ir/Handles.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace keel {

/// The op if it is a structured one, or null. MLIR's analyses expect it to be valid.
mlir::linalg::LinalgOp verifiedStructuredOp(const OpRef &op);

void bindLinalgDimensions(nb::module_ &module);

} // namespace keel
