// Checks that affine expressions, maps and sets share.

#pragma once

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace keel {

/// The most dimensions, or symbols, of a map or set. MLIR allocates by these counts.
constexpr int64_t maxAffineInputs = 1 << 16;

/// Throws ValueError unless `count` is between 0 and maxAffineInputs.
unsigned checkInputCount(int64_t count, llvm::StringRef argument);

/// Throws ValueError if an expression uses a dimension or symbol beyond the counts.
void checkInputsInRange(llvm::ArrayRef<mlir::AffineExpr> expressions, unsigned dims,
                        unsigned symbols);

void runSimplifier(llvm::function_ref<void()> body);

/// Returns `compute()`, which has MLIR simplify expressions. That faults on some, such as a
/// remainder by a negative number; then this throws ValueError.
template <typename Compute>
auto simplifying(Compute compute) {
  decltype(compute()) result{};
  runSimplifier([&] { result = compute(); });
  return result;
}

} // namespace keel
