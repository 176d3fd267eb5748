// The steps that schedules of a `linalg.generic` on buffers are made of. A function that returns
// new ops has erased the one it was given.

#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace keel::jit {

using mlir::linalg::GenericOp;

/// How many `element`s fit one of the host's vector registers.
int64_t lanesOf(mlir::Type element);

/// Whether `expr` is a sum of constants and of loops with constant factors, all of 32 bits.
bool isLinear(mlir::AffineExpr expr);

/// Whether every index is 0 or a sum of loops with positive factors. MLIR tiles no others rightly.
bool hasPlainIndices(mlir::linalg::LinalgOp op);

/// Whether `op` has plain indices and a body without side effects.
/// Only such an op may be tiled and have its loops reordered.
bool isTileable(GenericOp op);

/// Whether the body and the elements have vector forms.
bool isVectorizable(GenericOp op);

/// Whether `keepLoops` can keep `loop`: no operand uses it in more than one index.
bool canKeepLoop(GenericOp op, unsigned loop);

/// Puts loops around `op` that step by `sizes`. A size of 0 leaves a loop whole.
GenericOp tile(mlir::RewriterBase &rewriter, GenericOp op, llvm::ArrayRef<int64_t> sizes);

/// Puts every loop but `loops` around `op`. The new op has just `loops`, in that order, on views
/// that are indexed by plain loops.
GenericOp keepLoops(mlir::RewriterBase &rewriter, GenericOp op, llvm::ArrayRef<unsigned> loops);

/// A part of an op, and where it starts.
struct Strip {
  GenericOp op;
  mlir::OpFoldResult offset;
};

/// Splits `loop` into a loop over strips of exactly `size`, and a narrower last strip. A strip
/// that is known to be empty has no op.
struct Strips {
  Strip whole, rest;
};
Strips stripMine(mlir::RewriterBase &rewriter, GenericOp op, unsigned loop, int64_t size);

/// Vectorises the parallel `loop` by `lanes`, if it walks every operand contiguously.
void vectorizeLoop(mlir::RewriterBase &rewriter, GenericOp op, unsigned loop, int64_t lanes);

/// A copy between memrefs of one shape.
GenericOp createCopy(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value from,
                     mlir::Value to);

/// A buffer in the frame of the function around `op`. LLVM keeps it in registers if all its
/// indices are constants.
mlir::Value createStackBuffer(mlir::Operation *op, llvm::ArrayRef<int64_t> shape,
                              mlir::Type element);

/// Adds `flags` to an op that has fast-math flags.
void allowFastMath(mlir::Operation *op, mlir::arith::FastMathFlags flags);

} // namespace keel::jit
