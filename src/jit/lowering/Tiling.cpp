#include "jit/lowering/Tiling.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

namespace keel::jit {
namespace {

bool isPositiveSum(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return isa<AffineDimExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add)
    return isPositiveSum(binary.getLHS()) && isPositiveSum(binary.getRHS());
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return expr.getKind() == AffineExprKind::Mul && isa<AffineDimExpr>(binary.getLHS()) && factor &&
         factor.getValue() > 0;
}

SmallVector<OpFoldResult> loopSizes(OpBuilder &builder, GenericOp op) {
  return llvm::map_to_vector(cast<TilingInterface>(*op).getIterationDomain(builder),
                             [](const Range &range) { return range.size; });
}

/// A view of `memref` that `map` indexes with plain loops: constant indices are dropped, and
/// factors become strides. Updates `map` to match.
Value plainView(OpBuilder &builder, Location loc, Value memref, AffineMap &map,
                ArrayRef<OpFoldResult> loops) {
  auto type = cast<MemRefType>(memref.getType());
  if (map.isProjectedPermutation())
    return memref;
  OpFoldResult one = builder.getIndexAttr(1);
  SmallVector<OpFoldResult> offsets(type.getRank(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> sizes(type.getRank(), one), strides(type.getRank(), one);
  SmallVector<AffineExpr> indices;
  for (auto [dimension, expr] : llvm::enumerate(map.getResults())) {
    if (isa<AffineConstantExpr>(expr))
      continue;
    auto scaled = dyn_cast<AffineBinaryOpExpr>(expr);
    if (scaled)
      strides[dimension] =
          builder.getIndexAttr(cast<AffineConstantExpr>(scaled.getRHS()).getValue());
    indices.push_back(scaled ? scaled.getLHS() : expr);
    sizes[dimension] = loops[cast<AffineDimExpr>(indices.back()).getPosition()];
  }

  // The type is spelled out because inference cannot tell which of several unit dimensions to drop.
  MemRefType full = memref::SubViewOp::inferResultType(type, offsets, sizes, strides);
  auto [fullStrides, offset] = full.getStridesAndOffset();
  SmallVector<int64_t> keptShape, keptStrides;
  for (auto [expr, size, stride] : llvm::zip(map.getResults(), full.getShape(), fullStrides)) {
    if (!isa<AffineConstantExpr>(expr)) {
      keptShape.push_back(size);
      keptStrides.push_back(stride);
    }
  }
  map = AffineMap::get(map.getNumDims(), 0, indices, map.getContext());
  auto reduced = MemRefType::get(keptShape, type.getElementType(),
                                 StridedLayoutAttr::get(map.getContext(), offset, keptStrides),
                                 type.getMemorySpace());
  return memref::SubViewOp::create(builder, loc, reduced, memref, offsets, sizes, strides);
}

} // namespace

int64_t lanesOf(Type element) {
  static const unsigned registerBits = [] {
    llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
    return features.lookup("avx512f") ? 512 : features.lookup("avx") ? 256 : 128;
  }();
  return registerBits / (element.isIndex() ? 64 : element.getIntOrFloatBitWidth());
}

bool isLinear(AffineExpr expr) {
  if (auto number = dyn_cast<AffineConstantExpr>(expr))
    return llvm::isInt<32>(number.getValue());
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return isa<AffineDimExpr>(expr);
  bool isTerm = expr.getKind() == AffineExprKind::Mul && isa<AffineDimExpr>(binary.getLHS()) &&
                isa<AffineConstantExpr>(binary.getRHS());
  return (isTerm || expr.getKind() == AffineExprKind::Add) && isLinear(binary.getLHS()) &&
         isLinear(binary.getRHS());
}

bool hasPlainIndices(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return llvm::all_of(map.getResults(),
                        [](AffineExpr expr) { return isPositiveSum(expr) || expr == 0; });
  });
}

bool isTileable(GenericOp op) {
  if (!hasPlainIndices(op))
    return false;
  for (Type type : op->getOperandTypes()) {
    auto memref = dyn_cast<MemRefType>(type);
    if (isa<VectorType>(type) || (memref && !memref.isStrided()))
      return false;
  }
  // An output must have one element for each point of the parallel loops.
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
      if (map.isFunctionOfDim(loop) != linalg::isParallelIterator(iterator))
        return false;
  }
  return llvm::all_of(*op.getBody(), [](Operation &inner) { return isMemoryEffectFree(&inner); });
}

bool isVectorizable(GenericOp op) {
  // A vector of i1 is packed into bits, unlike the same elements in a memref.
  auto isStorable = [](Type type) {
    if (!type.isIntOrFloat())
      return type.isIndex();
    return llvm::is_contained({8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth());
  };
  return llvm::all_of(op.getBody()->getArgumentTypes(), isStorable) &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
           return (OpTrait::hasElementwiseMappableTraits(&inner) ||
                   isa<arith::ConstantOp, linalg::IndexOp, affine::AffineApplyOp>(inner)) &&
                  llvm::all_of(inner.getOperandTypes(), VectorType::isValidElementType) &&
                  llvm::all_of(inner.getResultTypes(), VectorType::isValidElementType);
         });
}

bool canKeepLoop(GenericOp op, unsigned loop) {
  return llvm::all_of(op.getIndexingMapsArray(), [&](AffineMap map) {
    unsigned uses = 0;
    for (AffineExpr index : map.getResults())
      index.walk([&](AffineExpr part) { uses += part == getAffineDimExpr(loop, op.getContext()); });
    return uses <= 1;
  });
}

GenericOp tile(RewriterBase &rewriter, GenericOp op, ArrayRef<int64_t> sizes) {
  if (llvm::all_of(sizes, [](int64_t size) { return size == 0; }))
    return op;
  scf::SCFTilingOptions options;
  options.setTileSizes(getAsIndexOpFoldResult(op.getContext(), sizes));
  rewriter.setInsertionPoint(op);
  auto tiled = scf::tileUsingSCF(rewriter, cast<TilingInterface>(*op), options);
  rewriter.eraseOp(op);
  return cast<GenericOp>(tiled->tiledOps.front());
}

GenericOp keepLoops(RewriterBase &rewriter, GenericOp op, ArrayRef<unsigned> loops) {
  SmallVector<int64_t> steps(op.getNumLoops(), 1);
  for (unsigned loop : loops)
    steps[loop] = 0;
  op = tile(rewriter, op, steps);
  rewriter.setInsertionPoint(op);

  SmallVector<OpFoldResult> allSizes = loopSizes(rewriter, op), sizes;
  SmallVector<AffineExpr> renumbered(op.getNumLoops(), rewriter.getAffineConstantExpr(0));
  SmallVector<utils::IteratorType> iterators;
  for (auto [position, loop] : llvm::enumerate(loops)) {
    renumbered[loop] = rewriter.getAffineDimExpr(position);
    iterators.push_back(op.getIteratorTypesArray()[loop]);
    sizes.push_back(allSizes[loop]);
  }
  SmallVector<Value> operands = op->getOperands();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [operand, map] : llvm::zip(operands, maps)) {
    map = map.replaceDimsAndSymbols(renumbered, {}, loops.size(), 0);
    if (isa<MemRefType>(operand.getType()))
      operand = plainView(rewriter, op.getLoc(), operand, map, sizes);
  }
  for (auto index : llvm::to_vector(op.getBody()->getOps<linalg::IndexOp>())) {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPoint(index);
    if (auto kept = dyn_cast<AffineDimExpr>(renumbered[index.getDim()]))
      index.setDim(kept.getPosition());
    else
      rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(index, 0);
  }

  ValueRange range(operands);
  auto kept = GenericOp::create(rewriter, op.getLoc(), range.take_front(op.getNumDpsInputs()),
                                range.drop_front(op.getNumDpsInputs()), maps, iterators);
  kept.getRegion().takeBody(op.getRegion());
  rewriter.eraseOp(op);
  return kept;
}

Strips stripMine(RewriterBase &rewriter, GenericOp op, unsigned loop, int64_t size) {
  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  SmallVector<OpFoldResult> sizes = loopSizes(rewriter, op);
  SmallVector<OpFoldResult> offsets(sizes.size(), rewriter.getIndexAttr(0));
  AffineExpr extent = rewriter.getAffineSymbolExpr(0);
  OpFoldResult split =
      affine::makeComposedFoldedAffineApply(rewriter, loc, extent - extent % size, sizes[loop]);
  OpFoldResult left =
      affine::makeComposedFoldedAffineApply(rewriter, loc, extent % size, sizes[loop]);

  auto valueOf = [&](OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(rewriter, loc, index);
  };
  auto createStrip = [&](OpFoldResult offset, OpFoldResult width) {
    offsets[loop] = offset;
    sizes[loop] = width;
    auto tiled = cast<TilingInterface>(*op).getTiledImplementation(rewriter, offsets, sizes);
    return Strip{cast<GenericOp>(tiled->tiledOps.front()), offset};
  };

  Strips strips;
  Value zero = valueOf(rewriter.getIndexAttr(0));
  if (!isZeroInteger(split)) {
    auto forOp = scf::ForOp::create(rewriter, loc, zero, valueOf(split),
                                    valueOf(rewriter.getIndexAttr(size)));
    rewriter.setInsertionPointToStart(forOp.getBody());
    strips.whole = createStrip(forOp.getInductionVar(), rewriter.getIndexAttr(size));
    rewriter.setInsertionPoint(op);
  }
  if (!isZeroInteger(left)) {
    if (auto width = dyn_cast<Value>(left)) {
      Value any = arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::ne, width, zero);
      rewriter.setInsertionPointToStart(scf::IfOp::create(rewriter, loc, any).thenBlock());
    }
    strips.rest = createStrip(split, left);
  }
  rewriter.eraseOp(op);
  return strips;
}

void vectorizeLoop(RewriterBase &rewriter, GenericOp op, unsigned loop, int64_t lanes) {
  op = keepLoops(rewriter, op, loop);
  bool contiguous = llvm::all_of(op->getOperandTypes(), [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return !memref || memref.isLastDimUnitStride();
  });
  if (!contiguous || !isVectorizable(op))
    return;
  // MLIR cannot lower a vector read from a view of rank 0 into a memref with unknown strides.
  rewriter.setInsertionPoint(op);
  for (OpOperand *input : op.getDpsInputOperands())
    if (auto type = dyn_cast<MemRefType>(input->get().getType()); type && type.getRank() == 0)
      input->set(memref::LoadOp::create(rewriter, op.getLoc(), input->get()));
  GenericOp whole = stripMine(rewriter, op, 0, lanes).whole.op;
  if (!whole)
    return;
  rewriter.setInsertionPoint(whole);
  if (succeeded(linalg::vectorize(rewriter, whole)))
    rewriter.eraseOp(whole);
}

GenericOp createCopy(OpBuilder &builder, Location loc, Value from, Value to) {
  int64_t rank = cast<MemRefType>(to.getType()).getRank();
  AffineMap identity = builder.getMultiDimIdentityMap(rank);
  return GenericOp::create(builder, loc, from, to, ArrayRef{identity, identity},
                           SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
                           [](OpBuilder &body, Location loc, ValueRange elements) {
                             linalg::YieldOp::create(body, loc, elements.front());
                           });
}

Value createStackBuffer(Operation *op, ArrayRef<int64_t> shape, Type element) {
  auto builder = OpBuilder::atBlockBegin(&op->getParentOfType<FunctionOpInterface>().front());
  return memref::AllocaOp::create(builder, op->getLoc(), MemRefType::get(shape, element));
}

void allowFastMath(Operation *op, arith::FastMathFlags flags) {
  if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op)) {
    arith::FastMathFlagsAttr before = fast.getFastMathFlagsAttr();
    op->setAttr(fast.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(),
                                              before ? before.getValue() | flags : flags));
  }
}

} // namespace keel::jit
