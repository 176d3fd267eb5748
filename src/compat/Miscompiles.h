// Rewrites that steer round the places where MLIR 22 or LLVM 22 would compute the wrong thing. Each
// works on all that is nested in `root`. tests/jit/test_miscompiles.py has tests that fail once
// their causes are gone.

#pragma once

#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "mlir/IR/Operation.h"

namespace mlir::vector {
enum class CombiningKind : uint32_t;
} // namespace mlir::vector

namespace keel {

/// Runs `lower`, which takes TOSA to linalg. On their own, those passes take x * 0 for 0 and x + 0
/// for x, cast a constant true to -1, and start a maximum at the least finite number.
bool lowerTosaExactly(mlir::Operation *root, llvm::function_ref<bool()> lower);

/// Does the job of `convert-elementwise-to-linalg`, which folds x ^ x to a constant of dynamic
/// shape.
void mapElementwiseOps(mlir::Operation *root);

/// Spells out the ops on scalars and vectors whose own lowering is wrong: a clamp swaps its bounds,
/// a ceiling of the least index changes sign, and complex sines lose small results.
void correctFormulas(mlir::Operation *root);

/// Takes a negative `math.fpowi` in two halves. `convert-math-to-funcs` would divide by the
/// positive power, which overflows where the result is subnormal.
void splitNegativePowers(mlir::Operation *root);

/// Keeps the canonicalizer from dropping a cast from `index` to a narrower type and back, from
/// merging two roundings into one, and from taking (a - b) + b for a among complex numbers.
void preventUnsoundFolds(mlir::Operation *root);

/// Makes two ops of a slice that drops dimensions, where MLIR would lose track of which: it crashes
/// if the slice also takes steps, and may drop another dimension of size 1.
void splitReducingSlices(mlir::Operation *root);

/// Folding sizes and casts can leave a slice that the verifier rejects: an empty one at the end of
/// a dimension, or one that fails its check or never runs. This keeps its bounds from the verifier.
void hideSliceBounds(mlir::Operation *root);

/// Collapsing a dimension of size 0 with a dynamic one would be bufferized to an invalid type.
void dropEmptyCollapses(mlir::Operation *root);

/// The lowering of `memref.expand_shape` works sizes out by division, and so crashes on a dimension
/// that becomes two dynamic ones.
void expandToGivenSizes(mlir::Operation *root);

/// What a reduction of `kind` may take in without a change to its result. MLIR's are finite.
mlir::TypedAttr neutralOf(mlir::vector::CombiningKind kind, mlir::Type element);

/// A masked maximum would put finite numbers in the lanes that are off, and a masked reduction over
/// dimensions of size 1 would lose its accumulator there.
void unmaskReductions(mlir::Operation *root);

/// Lets the dimensions of masked transfers run in the order of their masks', and those of a write
/// without gaps, as their lowering takes them to.
void orderMaskedTransfers(mlir::Operation *root);

/// Runs `unroll`, which unrolls transfers. On its own, it takes a `vector.insert` that is the only
/// user of a read for one that it has made itself.
bool unrollTransfersExactly(mlir::Operation *root, llvm::function_ref<bool()> unroll);

/// Has loads and stores use whole bytes. LLVM reads one bit of a bool, and packs a vector of narrow
/// elements more tightly than a memref does.
void accessWholeBytes(mlir::Operation *root);

/// Spells out the conversions that would ignore their rounding mode, or round twice on their way to
/// bf16.
void roundOnce(mlir::Operation *root);

/// `scf.index_switch` would look at only 32 bits.
void switchOnWholeIndices(mlir::Operation *root);

} // namespace keel
