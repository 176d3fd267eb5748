// Run-time checks, compiled into the code. A failed one calls `failureSymbol`, which does not
// return.

#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace keel::jit {

/// `void (int64_t check, int64_t first, int64_t second)`
inline constexpr llvm::StringLiteral failureSymbol = "keel_check_failed";

struct Check {
  enum class Kind { Assertion, Size, Bounds, Division };
  Kind kind;
  /// The message, in the pieces that go around the values given to `failureSymbol`.
  std::vector<std::string> pieces;

  std::string message(int64_t first, int64_t second) const;
};

/// Checks that the operands of linalg ops agree in size, and that casts, slices and reshapes fit
/// their source. This comes before any rewrite, because rewrites take all that for granted.
void checkShapes(mlir::ModuleOp module, std::vector<Check> &checks);

/// Checks scalar loads and stores and integer divisions, and takes over every `cf.assert`.
void checkOperations(mlir::ModuleOp module, std::vector<Check> &checks);

} // namespace keel::jit
