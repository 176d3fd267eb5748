// Checks that affine expressions, maps and sets share.

#pragma once

#include "mlir/IR/AffineExpr.h"

namespace keel {

/// The most dimensions, or symbols, of a map or set. MLIR allocates by these counts.
constexpr int64_t maxAffineInputs = 1 << 16;

/// Throws ValueError unless `count` is between 0 and maxAffineInputs.
unsigned checkInputCount(int64_t count, llvm::StringRef argument);

/// Throws ValueError if an expression uses a dimension or symbol beyond the counts.
void checkInputsInRange(llvm::ArrayRef<mlir::AffineExpr> expressions, unsigned dims,
                        unsigned symbols);

} // namespace keel
