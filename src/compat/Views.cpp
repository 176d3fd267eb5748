#include "compat/Miscompiles.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace keel {
namespace {

template <typename Slice>
bool dropsAndSteps(Slice slice, Value part) {
  // The verifier takes no slice at all of a dimension that is known to be empty.
  return size_t(cast<ShapedType>(part.getType()).getRank()) < slice.getMixedSizes().size() &&
         !llvm::is_contained(slice.getStaticSizes(), 0) && !slice.hasUnitStride();
}

/// The offsets and strides of a slice that takes everything.
struct Everything {
  Everything(OpBuilder &builder, size_t rank)
      : offsets(rank, builder.getIndexAttr(0)), strides(rank, builder.getIndexAttr(1)) {}
  SmallVector<OpFoldResult> offsets, strides;
};

template <typename Slice>
void splitExtraction(Slice slice) {
  if (!dropsAndSteps(slice, slice.getResult()))
    return;
  ImplicitLocOpBuilder builder(slice.getLoc(), slice);
  SmallVector<OpFoldResult> sizes = slice.getMixedSizes();
  Everything all(builder, sizes.size());
  Value stepped = Slice::create(builder, slice.getSource(), slice.getMixedOffsets(), sizes,
                                slice.getMixedStrides());
  slice->replaceAllUsesWith(
      Slice::create(builder, slice.getType(), stepped, all.offsets, sizes, all.strides));
  slice.erase();
}

template <typename Insertion>
void splitInsertion(Insertion insert, Operation *before) {
  if (!dropsAndSteps(insert, insert.getSource()))
    return;
  ImplicitLocOpBuilder builder(insert.getLoc(), before);
  SmallVector<OpFoldResult> sizes = insert.getMixedSizes();
  Everything all(builder, sizes.size());
  Value empty = tensor::EmptyOp::create(builder, sizes, insert.getSourceType().getElementType());
  insert.getSourceMutable().set(tensor::InsertSliceOp::create(builder, insert.getSource(), empty,
                                                              all.offsets, sizes, all.strides));
}

} // namespace

void expandToGivenSizes(Operation *root) {
  root->walk([](memref::ExpandShapeOp expand) {
    MemRefType type = expand.getResultType();
    if (type.hasStaticShape())
      return;
    ImplicitLocOpBuilder builder(expand.getLoc(), expand);
    auto valueOf = [&](OpFoldResult index) {
      return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index);
    };
    auto source = memref::ExtractStridedMetadataOp::create(builder, expand.getSrc());
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape(), strides(sizes.size());
    auto [known, offset] = type.getStridesAndOffset();
    auto asDeclared = [&](int64_t declared, Value value) {
      return ShapedType::isStatic(declared) ? OpFoldResult(builder.getIndexAttr(declared)) : value;
    };
    for (auto [group, innermost] :
         llvm::zip(expand.getReassociationIndices(), source.getStrides())) {
      Value stride = innermost;
      for (int64_t position : llvm::reverse(group)) {
        Value size = valueOf(sizes[position]);
        sizes[position] = asDeclared(type.getDimSize(position), size);
        strides[position] = asDeclared(known[position], stride);
        stride = builder.createOrFold<arith::MulIOp>(stride, size);
      }
    }
    expand->replaceAllUsesWith(
        memref::ReinterpretCastOp::create(builder, type, source.getBaseBuffer(),
                                          asDeclared(offset, source.getOffset()), sizes, strides));
    expand.erase();
  });
}

void splitStridedSlices(Operation *root) {
  root->walk([](Operation *op) {
    if (auto view = dyn_cast<memref::SubViewOp>(op))
      splitExtraction(view);
    else if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op))
      splitExtraction(extract);
    else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      splitInsertion(insert, op);
    else if (auto parallel = dyn_cast<tensor::ParallelInsertSliceOp>(op))
      splitInsertion(parallel, op->getParentOp());
  });
}

} // namespace keel
