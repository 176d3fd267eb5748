// The nest that this file makes:
//
//   for each block of B, `blockDepth` deep and `blockColumns` wide       stays in the L2 cache
//     copy the block into panels, each one register tile wide
//     for each `tileRows` rows of A                                      stay in the L1 cache
//       for each panel
//         load a tile of C into registers, add the products over k, store it
//
// The last panel is padded with zeros, and rows that are left over go one by one.

#include "jit/lowering/Contraction.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"

using namespace mlir;

namespace keel::jit {
namespace {

constexpr int64_t blockDepth = 256;
/// With `tileRows`, twelve accumulators: enough to hide the latency of two FMA units, and few
/// enough to leave room for the operands in sixteen registers.
constexpr int64_t tileVectors = 2;
constexpr int64_t blockPanels = 16;
constexpr int64_t packedRows = 8;
/// A product with a shorter side, or with fewer multiplications, runs faster without packing.
constexpr int64_t minSide = 4, minVolume = 4096;

/// The loops of the op once the others are gone.
enum Loop : unsigned { M, N, K };

Type accumulatorType(GenericOp op) { return getElementTypeOrSelf(op.getDpsInits().front()); }

int64_t tileColumns(GenericOp op) { return tileVectors * lanesOf(accumulatorType(op)); }

class BlockScheduler {
public:
  /// Allocates the panels around `op`.
  BlockScheduler(RewriterBase &rewriter, GenericOp op, Contraction contraction)
      : rewriter(rewriter), loc(op.getLoc()), packedInput(contraction.packedInput),
        columns(tileColumns(op)) {
    SmallVector<int64_t> sizes = op.getStaticLoopRanges();
    auto atMost = [&](unsigned loop, int64_t limit) {
      return ShapedType::isDynamic(sizes[loop]) ? limit : std::min(sizes[loop], limit);
    };
    int64_t numPanels = llvm::divideCeil(atMost(contraction.n, blockColumns(op)), columns);
    auto type = MemRefType::get({numPanels, atMost(contraction.k, blockDepth), columns},
                                getElementTypeOrSelf(op->getOperand(packedInput)));
    rewriter.setInsertionPoint(op);
    panels = memref::AllocOp::create(rewriter, loc, type, rewriter.getI64IntegerAttr(64));
    rewriter.setInsertionPointAfter(op);
    memref::DeallocOp::create(rewriter, loc, panels);
  }

  void schedule(GenericOp block) {
    pack(block);
    auto [whole, rest] = stripMine(rewriter, block, M, tileRows);
    if (whole.op)
      scheduleRows(whole.op);
    if (rest.op) {
      bool known = !ShapedType::isDynamic(rest.op.getStaticLoopRanges()[M]);
      scheduleRows(known ? rest.op : tile(rewriter, rest.op, {1, 0, 0}));
    }
  }

private:
  void pack(GenericOp block) {
    OpOperand &input = block->getOpOperand(packedInput);
    AffineMap map = block.getMatchingIndexingMap(&input);
    bool transposed = map.getDimPosition(0) == N;
    rewriter.setInsertionPoint(block);
    Value source = input.get();
    if (transposed)
      source = memref::TransposeOp::create(
          rewriter, loc, source,
          AffineMapAttr::get(AffineMap::getPermutationMap(ArrayRef{1U, 0U}, map.getContext())));
    depth = memref::getMixedSize(rewriter, loc, source, 0);

    // The copy gets its real destination strip by strip. It takes a few rows at a time, so that
    // both what it reads and what it writes come in runs that the processor can prefetch.
    GenericOp copy = tile(rewriter, createCopy(rewriter, loc, source, source),
                          {transposed ? blockDepth : packedRows, 0});
    OpFoldResult row = cast<scf::ForOp>(copy->getParentOp()).getInductionVar();
    rewriter.setInsertionPoint(copy);
    OpFoldResult numRows = memref::getMixedSize(rewriter, loc, copy.getInputs().front(), 0);
    auto [whole, rest] = stripMine(rewriter, copy, 1, columns);
    if (whole.op) {
      rewriter.setInsertionPoint(whole.op);
      whole.op.setDpsInitOperand(0, panelAt(whole.offset, row, numRows));
      vectorizeLoop(rewriter, whole.op, 1, columns);
    }
    if (rest.op) {
      rewriter.setInsertionPoint(rest.op);
      copyPadded(rest.op.getInputs().front(), panelAt(rest.offset, row, numRows));
      rewriter.eraseOp(rest.op);
    }
  }

  /// Rows of A are read in place, but columns would fall into a few sets of the cache.
  void packColumnsOfA(GenericOp rows) {
    OpOperand &input = rows->getOpOperand(1 - packedInput);
    if (rows.getMatchingIndexingMap(&input).getDimPosition(0) == M)
      return;
    Value buffer =
        createStackBuffer(rows, {blockDepth, tileRows}, getElementTypeOrSelf(input.get()));
    rewriter.setInsertionPoint(rows);
    input.set(copyIntoCorner(input.get(), buffer));
  }

  void scheduleRows(GenericOp rows) {
    packColumnsOfA(rows);
    auto [whole, rest] = stripMine(rewriter, rows, N, columns);
    for (const Strip &strip : {whole, rest})
      if (strip.op)
        scheduleTile(strip);
  }

  void scheduleTile(Strip strip) {
    GenericOp op = strip.op;
    Value output = op.getDpsInits().front();
    auto type = cast<MemRefType>(output.getType());
    SmallVector<int64_t, 2> shape = {type.getDimSize(0), columns};
    Value accumulators = createStackBuffer(op, shape, type.getElementType());

    // Registers are loaded and stored whole, so a narrow or strided tile goes through the stack.
    Value dense = output;
    if (type.getDimSize(1) != columns || !type.isLastDimUnitStride()) {
      dense = createStackBuffer(op, shape, type.getElementType());
      rewriter.setInsertionPoint(op);
      Value used = copyPadded(output, dense);
      rewriter.setInsertionPointAfter(op);
      createCopy(rewriter, loc, used, output);
    }
    rewriter.setInsertionPoint(op);
    Value panel = panelAt(strip.offset, rewriter.getIndexAttr(0), depth);
    GenericOp load = createCopy(rewriter, loc, dense, accumulators);
    rewriter.setInsertionPointAfter(op);
    GenericOp store = createCopy(rewriter, loc, accumulators, dense);

    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    maps[packedInput] = AffineMap::getMultiDimMapWithTargets(3, {K, N}, op.getContext());
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
    op->setOperand(packedInput, panel);
    op.setDpsInitOperand(0, accumulators);

    for (GenericOp step : {load, keepLoops(rewriter, op, {M, N}), store})
      vectorizeRows(step);
  }

  /// One vector for each row and no loop, so that LLVM can keep the accumulators in registers.
  void vectorizeRows(GenericOp op) {
    op = tile(rewriter, op, {1, 0});
    auto rows = cast<scf::ForOp>(op->getParentOp());
    vectorizeLoop(rewriter, op, N, columns);
    (void)loopUnrollFull(rows);
  }

  Value panelAt(OpFoldResult column, OpFoldResult row, OpFoldResult numRows) {
    OpFoldResult zero = rewriter.getIndexAttr(0), one = rewriter.getIndexAttr(1);
    OpFoldResult panel = affine::makeComposedFoldedAffineApply(
        rewriter, loc, rewriter.getAffineSymbolExpr(0).floorDiv(columns), column);
    SmallVector<OpFoldResult> offsets = {panel, row, zero}, strides(3, one);
    SmallVector<OpFoldResult> sizes = {one, numRows, rewriter.getIndexAttr(columns)};
    MemRefType type = memref::SubViewOp::inferRankReducedResultType(
        {getConstantIntValue(numRows).value_or(ShapedType::kDynamic), columns},
        cast<MemRefType>(panels.getType()), offsets, sizes, strides);
    return memref::SubViewOp::create(rewriter, loc, type, panels, offsets, sizes, strides);
  }

  /// Like copyIntoCorner, and zeroes the rest.
  Value copyPadded(Value from, Value to) {
    Value zero =
        arith::ConstantOp::create(rewriter, loc, rewriter.getZeroAttr(getElementTypeOrSelf(to)));
    linalg::FillOp::create(rewriter, loc, zero, to);
    return copyIntoCorner(from, to);
  }

  /// Returns the part of `to` that holds the copy.
  Value copyIntoCorner(Value from, Value to) {
    SmallVector<OpFoldResult> offsets(2, rewriter.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(2, rewriter.getIndexAttr(1));
    Value corner = memref::SubViewOp::create(rewriter, loc, to, offsets,
                                             memref::getMixedSizes(rewriter, loc, from), strides);
    createCopy(rewriter, loc, from, corner);
    return corner;
  }

  RewriterBase &rewriter;
  Location loc;
  unsigned packedInput;
  int64_t columns;
  Value panels;
  /// The extent of k in the current block.
  OpFoldResult depth;
};

} // namespace

int64_t blockColumns(GenericOp op) { return blockPanels * tileColumns(op); }

std::optional<Contraction> findContraction(GenericOp op) {
  if (op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 || op.hasIndexSemantics() ||
      !isTileable(op) || !isVectorizable(op))
    return std::nullopt;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap output = maps[2];
  if (output.getNumResults() < 2 || !output.isProjectedPermutation())
    return std::nullopt;

  unsigned n = output.getDimPosition(output.getNumResults() - 1);
  unsigned packedInput = maps[1].isFunctionOfDim(n) ? 1 : 0;
  AffineMap a = maps[1 - packedInput], b = maps[packedInput];
  if (a.isFunctionOfDim(n) || !b.isFunctionOfDim(n) || !canKeepLoop(op, n))
    return std::nullopt;

  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  for (int64_t &size : sizes)
    size = ShapedType::isDynamic(size) ? minVolume : std::min(size, minVolume);
  auto longest = [&](auto fits) {
    std::optional<unsigned> best;
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      if (fits(loop) && canKeepLoop(op, loop) && (!best || sizes[loop] >= sizes[*best]))
        best = loop;
    return best;
  };
  std::optional<unsigned> m = longest([&](unsigned loop) {
    return output.isFunctionOfDim(loop) && a.isFunctionOfDim(loop) && !b.isFunctionOfDim(loop);
  });
  std::optional<unsigned> k = longest([&](unsigned loop) {
    AffineExpr plain = getAffineDimExpr(loop, op.getContext());
    return !output.isFunctionOfDim(loop) && a.getResultPosition(plain) &&
           b.getResultPosition(plain);
  });
  if (!m || !k || std::min(sizes[*m], sizes[n]) < minSide ||
      sizes[*m] * sizes[n] * sizes[*k] < minVolume)
    return std::nullopt;
  return Contraction{*m, n, *k, packedInput};
}

void scheduleContraction(RewriterBase &rewriter, GenericOp op, Contraction contraction) {
  BlockScheduler scheduler(rewriter, op, contraction);
  op = keepLoops(rewriter, op, {contraction.m, contraction.n, contraction.k});
  scheduler.schedule(tile(rewriter, op, {0, blockColumns(op), blockDepth}));
}

} // namespace keel::jit
