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

/// The canonicalizer drops the first dimensions of size 1, whichever the slice has dropped. That
/// matters where one that may have size 1, a longer one and a dropped one come in this order. If
/// so, gives the dimensions of the full slice that make up each one of its result.
template <typename Slice>
std::optional<SmallVector<ReassociationIndices>> groupsIfAmbiguous(Slice slice) {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  SmallVector<ReassociationIndices> groups(1);
  bool hasKept = false, hasUnit = false, hasLonger = false, isAmbiguous = false;
  for (auto [position, size] : llvm::enumerate(slice.getStaticSizes())) {
    if (dropped[position]) {
      isAmbiguous |= hasLonger;
    } else {
      if (std::exchange(hasKept, true))
        groups.emplace_back();
      hasLonger |= hasUnit && size != 1;
      hasUnit |= size == 1 || ShapedType::isDynamic(size);
    }
    groups.back().push_back(position);
  }
  return isAmbiguous ? std::optional(groups) : std::nullopt;
}

template <typename Slice>
RankedTensorType fullTypeOf(Slice slice) {
  return RankedTensorType::get(slice.getStaticSizes(), slice.getSourceType().getElementType());
}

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

void splitTensorExtraction(tensor::ExtractSliceOp slice) {
  auto groups = groupsIfAmbiguous(slice);
  if (!groups)
    return splitExtraction(slice);
  ImplicitLocOpBuilder builder(slice.getLoc(), slice->getNextNode());
  auto collapse = tensor::CollapseShapeOp::create(builder, slice.getType(), slice, *groups);
  slice.getResult().replaceAllUsesExcept(collapse, collapse);
  slice.getResult().setType(fullTypeOf(slice));
}

template <typename Insertion>
void splitInsertion(Insertion insert, Operation *before) {
  ImplicitLocOpBuilder builder(insert.getLoc(), before);
  SmallVector<OpFoldResult> sizes = insert.getMixedSizes();
  if (auto groups = groupsIfAmbiguous(insert))
    return insert.getSourceMutable().set(tensor::ExpandShapeOp::create(
        builder, fullTypeOf(insert), insert.getSource(), *groups, sizes));
  if (!dropsAndSteps(insert, insert.getSource()))
    return;
  Everything all(builder, sizes.size());
  Value empty = tensor::EmptyOp::create(builder, sizes, insert.getSourceType().getElementType());
  insert.getSourceMutable().set(tensor::InsertSliceOp::create(builder, insert.getSource(), empty,
                                                              all.offsets, sizes, all.strides));
}

bool looksInBounds(OffsetSizeAndStrideOpInterface slice, ShapedType whole) {
  return verifyInBoundsSlice(whole.getShape(), slice.getStaticOffsets(), slice.getStaticSizes(),
                             slice.getStaticStrides())
      .isValid;
}

/// The type of a view depends on its offsets, but not on the sizes of its source.
void hideSizes(memref::SubViewOp view) {
  MemRefType type = view.getSourceType();
  if (looksInBounds(view, type))
    return;
  ImplicitLocOpBuilder builder(view.getLoc(), view);
  auto [strides, offset] = type.getStridesAndOffset();
  MemRefType hidden = MemRefType::Builder(type)
                          .setShape(SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic))
                          .setLayout(StridedLayoutAttr::get(view.getContext(), offset, strides));
  view.getSourceMutable().set(memref::CastOp::create(builder, hidden, view.getSource()));
}

template <typename Slice>
void hideOffsets(Slice slice, ShapedType whole, Operation *before) {
  if (looksInBounds(slice, whole))
    return;
  OpBuilder builder(before);
  slice.getOffsetsMutable().assign(
      getValueOrCreateConstantIndexOp(builder, slice.getLoc(), slice.getMixedOffsets()));
  slice.setStaticOffsets(SmallVector<int64_t>(whole.getRank(), ShapedType::kDynamic));
}

} // namespace

void hideSliceBounds(Operation *root) {
  root->walk([](Operation *op) {
    if (auto view = dyn_cast<memref::SubViewOp>(op))
      hideSizes(view);
    else if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op))
      hideOffsets(extract, extract.getSourceType(), op);
    else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      hideOffsets(insert, insert.getDestType(), op);
    else if (auto parallel = dyn_cast<tensor::ParallelInsertSliceOp>(op))
      hideOffsets(parallel, parallel.getDestType(), op->getParentOp());
  });
}

void dropEmptyCollapses(Operation *root) {
  root->walk([](tensor::CollapseShapeOp collapse) {
    if (!llvm::is_contained(collapse.getSrcType().getShape(), 0))
      return;
    ImplicitLocOpBuilder builder(collapse.getLoc(), collapse);
    SmallVector<Value> sizes;
    for (auto [position, group] : llvm::enumerate(collapse.getReassociationIndices())) {
      if (!collapse.getResultType().isDynamicDim(position))
        continue;
      Value &size = sizes.emplace_back(arith::ConstantIndexOp::create(builder, 1));
      for (int64_t part : group)
        size = builder.createOrFold<arith::MulIOp>(
            size, builder.createOrFold<tensor::DimOp>(collapse.getSrc(), part));
    }
    collapse->replaceAllUsesWith(tensor::EmptyOp::create(builder, collapse.getResultType(), sizes));
    collapse.erase();
  });
}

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

void splitReducingSlices(Operation *root) {
  root->walk([](Operation *op) {
    if (auto view = dyn_cast<memref::SubViewOp>(op))
      splitExtraction(view);
    else if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op))
      splitTensorExtraction(extract);
    else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      splitInsertion(insert, op);
    else if (auto parallel = dyn_cast<tensor::ParallelInsertSliceOp>(op))
      splitInsertion(parallel, op->getParentOp());
  });
}

} // namespace keel
