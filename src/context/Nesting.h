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

/// An op in `root` with a type, attribute or location that nests too deeply, if there is one.
mlir::Operation *findOverlyNestedPart(mlir::Operation *root);

struct TextNesting {
  /// Where the text first nests more deeply than MLIR's parser can safely follow, if it does.
  const char *excess = nullptr;
  /// Whether brackets and aliases are enough for some type or attribute to nest too deeply.
  bool mayHaveDeepParts = false;
};
TextNesting measureNesting(llvm::StringRef text);

} // namespace keel
