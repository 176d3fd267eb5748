// Arrays into dense elements attributes. docs/types-and-attributes.md has the rules.

#pragma once

#include "python/Errors.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace keel {

struct DenseOptions {
  bool signless = true;
  /// An element type or a whole shaped type; by default that of the array.
  mlir::Type type = {};
  std::optional<llvm::SmallVector<int64_t, 6>> shape = std::nullopt;
};

/// Copies any object with the buffer protocol. May run Python code.
mlir::DenseElementsAttr importDense(nb::handle array, const DenseOptions &options,
                                    mlir::MLIRContext *context);

/// Throws ValueError for the numbers that MLIR cannot store densely, and for what is no number.
void checkDenseNumbers(mlir::Type element);

} // namespace keel
