// Transform ops that MLIR gained after release 22, for patterns that 22 has already.

#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace keel {

void registerLaterTransformOps(mlir::DialectRegistry &registry);

} // namespace keel
