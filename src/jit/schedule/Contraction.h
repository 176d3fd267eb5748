// Finds the matrix product in a nest that has one inside, such as a batch or a convolution.

#pragma once

#include "jit/schedule/Packing.h"

namespace keel::jit {

/// How to see a nest as C[m, n] += A[m, k] * B[k, n], with any step in place of += and *. The rows
/// m are all parallel loops that only A moves with, k is all reductions, and what remains besides
/// `n` is a batch.
struct Contraction {
  /// Which read of the step is B.
  unsigned packed;
  unsigned n;
  /// The tile of C that is kept in registers.
  int64_t rows, vectors, lanes;
  /// Whether B can be packed while compiling.
  bool isConstant;

  llvm::SmallVector<unsigned> rowLoops(const Nest &nest) const;
  /// For one k of one tile.
  int64_t cyclesOfStep() const;
};

/// The quickest way to see the merged `nest` as a product, if it is large enough for packing to
/// pay.
std::optional<Contraction> findContraction(const Nest &nest, const ConstantPacker &packer);

} // namespace keel::jit
