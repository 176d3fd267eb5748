// Which dialects MLIR 22's folders, canonicalizations and commonest passes need loaded.
//
// MLIR makes ops of dialects that nothing has declared, so a run must otherwise load all, which
// takes milliseconds. No dialect has a canonicalization that applies to IR without one of its own
// ops.

#pragma once

#include "mlir/IR/MLIRContext.h"

namespace keel {

/// Any other dialect may have patterns for any op.
constexpr size_t numStockDialects = 48;

/// Each includes the ones before it.
enum class DialectNeed : uint8_t {
  /// The work makes no op, type or attribute of a dialect that is not loaded.
  None,
  /// It folds or canonicalizes: see loadForFolding().
  Folding,
  All
};

/// Loads what folding and canonicalizing the ops of the loaded dialects can make. Returns false if
/// that is not known, so that all dialects are needed.
[[nodiscard]] bool loadForFolding(mlir::MLIRContext &context);

/// What the passes in the text of a pipeline need, once this has loaded the dialects of their
/// anchors and those that they lower to.
DialectNeed loadForPipeline(mlir::MLIRContext &context, llvm::StringRef pipeline);

} // namespace keel
