// The innermost step of a product, on a tile of C that stays in registers.

#pragma once

#include "jit/schedule/Contraction.h"

namespace keel::jit {

class Tile {
public:
  Tile(KernelBuilder &builder, const Nest &nest, const Contraction &contraction);

  /// Whether the elements of A must go through convert() before they can be used.
  bool convertsRows() const { return converted != a.value; }
  mlir::Type convertedType() const;
  /// Does once for an element of A what the step would do to it for each column.
  mlir::Value convert(mlir::Value elements, int64_t count);

  /// How many k one step() takes. Past an odd depth, A must have a zero and B a row to read.
  int64_t depthOfStep() const { return inPairs ? 2 : 1; }
  /// `rows` point to elements of A, `line` to a row of a panel. `running` goes row by row.
  Values step(llvm::ArrayRef<Pointer> rows, Pointer line, Values running);

private:
  Values stepPair(llvm::ArrayRef<Pointer> rows, Pointer line, Values running);
  mlir::Value toHalfWords(const Read &read, mlir::Value elements);

  KernelBuilder &builder;
  const Nest &nest;
  const Read &a, &b;
  int64_t vectors, lanes;
  bool inPairs;
  mlir::Value converted;
};

} // namespace keel::jit
