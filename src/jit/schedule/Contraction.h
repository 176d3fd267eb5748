// The kernel for matrix products, and for every nest that has one inside: batches, convolutions.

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
  int64_t rows, vectors;
  bool isConstant;

  llvm::SmallVector<unsigned> rowLoops(const Nest &nest) const;
};

/// The quickest way to see the merged `nest` as a product, if it is large enough for packing to
/// pay.
std::optional<Contraction> findContraction(const Nest &nest, const ConstantPacker &packer);

void buildContraction(KernelBuilder &builder, Nest nest, Contraction contraction,
                      ConstantPacker &packer);

} // namespace keel::jit
