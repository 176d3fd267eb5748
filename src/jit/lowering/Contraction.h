// The schedule of matrix products, and of every op that has one inside: batches, convolutions.

#pragma once

#include "jit/lowering/Tiling.h"

namespace keel::jit {

/// Three loops of an op that form C[m, n] += A[m, k] * B[k, n], with any body in place of += and *.
struct Contraction {
  unsigned m, n, k;
  /// Which input is B.
  unsigned packedInput;
};

/// The matrix product in `op`, if it has one that is large enough for packing to pay.
std::optional<Contraction> findContraction(GenericOp op);

/// The rows of a register tile.
inline constexpr int64_t tileRows = 6;

/// The columns of one packed block of B.
int64_t blockColumns(GenericOp op);

void scheduleContraction(mlir::RewriterBase &rewriter, GenericOp op, Contraction contraction);

} // namespace keel::jit
