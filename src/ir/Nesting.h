// Limits on how deeply types, attributes, locations and affine expressions nest. MLIR parses,
// prints and walks them by recursion.

#pragma once

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Location.h"
#include "mlir/IR/Types.h"

namespace keel {

constexpr unsigned maxNestingDepth = 512;

// Each throws ValueError if its argument nests too deeply. Call it on whatever is built from parts
// that can themselves have parts. Depths are remembered, so it costs one lookup for each part.
void checkNesting(mlir::Type type);
void checkNesting(mlir::Attribute attribute);
void checkNesting(mlir::AffineExpr expression);

/// Where MLIR text first nests more deeply than its parser can safely follow, if it does.
const char *findExcessiveNesting(llvm::StringRef text);

} // namespace keel
