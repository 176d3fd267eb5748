#include "compat/Miscompiles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using vector::CombiningKind;

namespace keel {

TypedAttr neutralOf(CombiningKind kind, Type element) {
  if (auto real = dyn_cast<FloatType>(element)) {
    const llvm::fltSemantics &semantics = real.getFloatSemantics();
    APFloat value = APFloat::getQNaN(semantics);
    if (kind == CombiningKind::ADD)
      value = APFloat::getZero(semantics, /*Negative=*/true);
    else if (kind == CombiningKind::MUL)
      value = APFloat::getOne(semantics);
    else if (kind == CombiningKind::MAXIMUMF || kind == CombiningKind::MINIMUMF)
      value = APFloat::getInf(semantics, kind == CombiningKind::MAXIMUMF);
    return FloatAttr::get(element, value);
  }
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  APInt value(width, kind == CombiningKind::MUL);
  if (kind == CombiningKind::AND || kind == CombiningKind::MINUI)
    value = APInt::getAllOnes(width);
  else if (kind == CombiningKind::MINSI)
    value = APInt::getSignedMaxValue(width);
  else if (kind == CombiningKind::MAXSI)
    value = APInt::getSignedMinValue(width);
  return IntegerAttr::get(element, value);
}

namespace {

void unmask(vector::MaskOp masked, CombiningKind kind) {
  Operation *reduction = masked.getMaskableOp();
  auto type = cast<VectorType>(reduction->getOperand(0).getType());
  ImplicitLocOpBuilder builder(reduction->getLoc(), masked);
  Value filler = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(type, Attribute(neutralOf(kind, type.getElementType()))));
  reduction->setOperand(
      0, arith::SelectOp::create(builder, masked.getMask(), reduction->getOperand(0), filler));
  reduction->moveBefore(masked);
  masked->replaceAllUsesWith(reduction);
  masked.erase();
}

/// `data` is the operand of `access` that holds elements, if it has one.
void widen(Operation *access, OpOperand &base, OpOperand *data) {
  auto type = dyn_cast<MemRefType>(base.get().getType());
  if (!type || !type.getElementType().isIntOrFloat())
    return;
  Type element = type.getElementType();
  unsigned bits = element.getIntOrFloatBitWidth();
  unsigned stored = bits > 128 ? llvm::alignTo(bits, 128) : llvm::PowerOf2Ceil(std::max(bits, 8U));
  if (bits == stored)
    return;

  ImplicitLocOpBuilder builder(access->getLoc(), access);
  Type narrow = builder.getIntegerType(bits), wide = builder.getIntegerType(stored);
  auto like = [](Value value, Type scalar) -> Type {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector ? vector.clone(scalar) : scalar;
  };
  auto retype = [&](Value value, Type to) {
    return builder.createOrFold<arith::BitcastOp>(to, value);
  };
  base.set(UnrealizedConversionCastOp::create(builder, type.clone(wide), base.get()).getResult(0));
  if (data)
    data->set(arith::ExtUIOp::create(builder, like(data->get(), wide),
                                     retype(data->get(), like(data->get(), narrow))));
  if (access->getNumResults() == 0)
    return;

  Value loaded = access->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(loaded.getUses()));
  loaded.setType(like(loaded, wide));
  builder.setInsertionPointAfter(access);
  Value value;
  if (bits == 1)
    value = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::ne, loaded,
        arith::ConstantOp::create(builder, builder.getZeroAttr(loaded.getType())));
  else
    value = arith::TruncIOp::create(builder, like(loaded, narrow), loaded);
  value = retype(value, like(loaded, element));
  for (OpOperand *use : uses)
    use->set(value);
}

/// Gives the value and the mask a dimension of size 1 for each one of the base that the ordered
/// `write` skips.
void closeGaps(vector::TransferWriteOp write) {
  AffineMap map = write.getPermutationMap();
  VectorType type = write.getVectorType();
  if (!write.getMask() || type.getRank() < 2 || type.getRank() != map.getNumResults())
    return;
  unsigned first = map.getDimPosition(0),
           count = map.getDimPosition(type.getRank() - 1) - first + 1;
  if (count == type.getRank())
    return;
  SmallVector<int64_t> shape(count, 1);
  SmallVector<bool> inBounds(count, true);
  for (unsigned result : llvm::seq(map.getNumResults())) {
    shape[map.getDimPosition(result) - first] = type.getDimSize(result);
    inBounds[map.getDimPosition(result) - first] = write.isDimInBounds(result);
  }
  ImplicitLocOpBuilder builder(write.getLoc(), write);
  auto reshape = [&](Value value) -> Value {
    return vector::ShapeCastOp::create(builder, VectorType::get(shape, getElementTypeOrSelf(value)),
                                       value);
  };
  write.getValueToStoreMutable().set(reshape(write.getValueToStore()));
  write.getMaskMutable().assign(reshape(write.getMask()));
  write.setPermutationMap(
      builder.getMultiDimIdentityMap(map.getNumDims()).getSliceMap(first, count));
  write.setInBoundsAttr(builder.getBoolArrayAttr(inBounds));
}

} // namespace

void unmaskReductions(Operation *root) {
  root->walk([](vector::MaskOp masked) {
    if (auto whole = dyn_cast_if_present<vector::ReductionOp>(masked.getMaskableOp()))
      unmask(masked, whole.getKind());
    else if (auto partial =
                 dyn_cast_if_present<vector::MultiDimReductionOp>(masked.getMaskableOp()))
      unmask(masked, partial.getKind());
  });
}

void orderMaskedTransfers(Operation *root) {
  root->walk([](VectorTransferOpInterface transfer) {
    AffineMap map = transfer.getPermutationMap();
    if (!transfer.getMask() || isa<VectorType>(transfer.getShapedType().getElementType()))
      return;
    // Dimensions that are broadcast keep their places.
    SmallVector<int64_t> order = llvm::to_vector(llvm::seq<int64_t>(map.getNumResults()));
    SmallVector<int64_t> places = llvm::filter_to_vector(
        order, [&](int64_t result) { return isa<AffineDimExpr>(map.getResult(result)); });
    SmallVector<int64_t> sorted = places;
    llvm::sort(sorted,
               [&](int64_t a, int64_t b) { return map.getDimPosition(a) < map.getDimPosition(b); });
    if (sorted == places)
      return;
    for (auto [place, result] : llvm::zip(places, sorted))
      order[place] = result;

    ImplicitLocOpBuilder builder(transfer.getLoc(), transfer);
    transfer->setAttr("permutation_map",
                      AffineMapAttr::get(AffineMap::get(map.getNumDims(), 0,
                                                        applyPermutation(map.getResults(), order),
                                                        map.getContext())));
    transfer->setAttr("in_bounds", builder.getBoolArrayAttr(
                                       applyPermutation(transfer.getInBoundsValues(), order)));
    if (auto write = dyn_cast<vector::TransferWriteOp>(*transfer))
      return write.getValueToStoreMutable().set(
          vector::TransposeOp::create(builder, write.getValueToStore(), order));
    Value read = transfer->getResult(0);
    VectorType type = transfer.getVectorType();
    read.setType(VectorType::get(applyPermutation(type.getShape(), order), type.getElementType()));
    builder.setInsertionPointAfter(transfer);
    auto back = vector::TransposeOp::create(builder, read, invertPermutationVector(order));
    read.replaceAllUsesExcept(back, back);
  });
  root->walk(closeGaps);
}

bool unrollTransfersExactly(Operation *root, function_ref<bool()> unroll) {
  // No pattern knows this op, so each read keeps a second user.
  OperationName keeper("keel.keep", root->getContext());
  root->walk([&](vector::TransferReadOp read) {
    if (read.getVectorType().getRank() > 1)
      OpBuilder(read->getNextNode())
          .create(read.getLoc(), keeper.getIdentifier(), read.getVector());
  });
  bool unrolled = unroll();
  root->walk([&](Operation *op) {
    if (op->getName() == keeper)
      op->erase();
  });
  return unrolled;
}

void accessWholeBytes(Operation *root) {
  root->walk([](Operation *op) {
    using namespace vector;
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](memref::LoadOp load) { widen(op, load.getMemrefMutable(), nullptr); })
        .Case([&](LoadOp load) { widen(op, load.getBaseMutable(), nullptr); })
        .Case([&](TransferReadOp read) {
          widen(op, read.getBaseMutable(), &read.getPaddingMutable());
        })
        .Case<MaskedLoadOp, ExpandLoadOp, GatherOp>(
            [&](auto load) { widen(op, load.getBaseMutable(), &load.getPassThruMutable()); })
        .Case<StoreOp, TransferWriteOp, MaskedStoreOp, CompressStoreOp, ScatterOp>([&](auto store) {
          widen(op, store.getBaseMutable(), &store.getValueToStoreMutable());
        });
  });
}

} // namespace keel
