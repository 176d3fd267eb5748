// What the verifiers and printers of some ops take for granted.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// Emits an error if it fails. It runs before all of the op's own checks, so it can count on
/// nothing, and passes whatever those refuse safely.
using OpCheck = std::function<mlir::LogicalResult(mlir::Operation *)>;

llvm::SmallVector<const OpCheck *> verifierChecksFor(mlir::RegisteredOperationName name);

} // namespace keel
