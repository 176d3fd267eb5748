// Walks whose callback may erase and move any op.

#pragma once

#include "lifetime/Refs.h"

#include "mlir/IR/Visitors.h"

namespace keel {

/// An op that is erased or taken away before its turn is not visited, and neither is its inside.
mlir::WalkResult walk(const OpRef &op, mlir::WalkOrder order,
                      llvm::function_ref<mlir::WalkResult(const OpRef &)> visit);

} // namespace keel
