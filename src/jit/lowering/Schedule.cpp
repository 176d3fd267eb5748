#include "jit/lowering/Schedule.h"

#include "jit/lowering/Collect.h"
#include "jit/lowering/Contraction.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// The rows of a fused block. B is packed again for each, so fewer would show in the time.
constexpr int64_t fusedRows = 128 * tileRows;

/// The patterns here only improve the IR, so it does not matter whether they converge.
void applyPatterns(ModuleOp module, RewritePatternSet patterns) {
  (void)applyPatternsGreedily(module, std::move(patterns));
}

bool isElementwise(GenericOp op) { return op.getNumReductionLoops() == 0; }

bool isUsedOnlyBy(Operation *producer, Operation *consumer) {
  return producer->getBlock() == consumer->getBlock() &&
         llvm::all_of(producer->getUsers(), [&](Operation *user) { return user == consumer; });
}

/// Whether computing `operand` inside its user computes each element once.
bool fusesWithoutRepeats(OpOperand *operand) {
  Operation *producer = operand->get().getDefiningOp();
  auto consumer = dyn_cast<GenericOp>(operand->getOwner());
  return producer && consumer && isUsedOnlyBy(producer, consumer) &&
         consumer.getMatchingIndexingMap(operand).isPermutation();
}

/// A broadcast or a fill, which costs nothing to repeat.
bool onlyForwards(Operation *op) {
  auto generic = dyn_cast_if_present<GenericOp>(op);
  return generic && isElementwise(generic) && llvm::hasSingleElement(*generic.getBody());
}

/// Tiles `consumer` like the blocks of the contraction that makes `operand`, and fuses that in.
LogicalResult fuseContraction(RewriterBase &rewriter, GenericOp consumer, OpOperand &operand) {
  auto producer = operand.get().getDefiningOp<GenericOp>();
  if (!producer || !producer->hasOneUse() || !fusesWithoutRepeats(&operand))
    return failure();
  std::optional<Contraction> contraction = findContraction(producer);
  if (!contraction)
    return failure();

  AffineMap produced = producer.getIndexingMapsArray().back();
  AffineMap consumed = consumer.getMatchingIndexingMap(&operand);
  SmallVector<int64_t> extents = consumer.getStaticLoopRanges(), sizes(extents.size());
  for (unsigned dimension : llvm::seq(produced.getNumResults())) {
    unsigned from = produced.getDimPosition(dimension), loop = consumed.getDimPosition(dimension);
    int64_t size = from == contraction->m   ? fusedRows
                   : from == contraction->n ? blockColumns(producer)
                                            : 1;
    sizes[loop] = ShapedType::isDynamic(extents[loop]) || extents[loop] > size ? size : 0;
  }
  if (llvm::is_contained(extents, 0) || llvm::all_of(sizes, [](int64_t s) { return s == 0; }))
    return failure();

  Operation *init = producer.getDpsInits().front().getDefiningOp();
  if (!onlyForwards(init) || !isTileable(cast<GenericOp>(init)))
    init = nullptr;
  scf::SCFTileAndFuseOptions options;
  options.tilingOptions.setTileSizes(getAsIndexOpFoldResult(rewriter.getContext(), sizes));
  options.setFusionControlFn([&](tensor::ExtractSliceOp, OpResult result, bool) {
    bool fuse = result.getOwner() == producer || result.getOwner() == init;
    return fuse ? std::optional(scf::SCFTileAndFuseOptions::ControlFnResult()) : std::nullopt;
  });
  rewriter.setInsertionPoint(consumer);
  auto fused = scf::tileConsumerAndFuseProducersUsingSCF(rewriter, cast<TilingInterface>(*consumer),
                                                         options);
  if (failed(fused))
    return failure();
  for (Value result : consumer.getResults())
    rewriter.replaceAllUsesWith(result, fused->replacements.lookup(result));
  return success();
}

/// Makes one loop of an elementwise op on whole buffers, so that short rows fill vectors too.
GenericOp flatten(RewriterBase &rewriter, GenericOp op) {
  ReassociationIndices loops = llvm::to_vector<2>(llvm::seq<int64_t>(op.getNumLoops()));
  bool dense = llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    return !type || type.getRank() == 0 ||
           (type.getLayout().isIdentity() && op.getMatchingIndexingMap(&operand).isIdentity());
  });
  if (!dense || loops.size() < 2 || !isElementwise(op) || op.hasIndexSemantics())
    return op;
  rewriter.setInsertionPoint(op);
  auto collapsed = linalg::collapseOpIterationDims(op, loops, rewriter);
  if (failed(collapsed))
    return op;
  rewriter.eraseOp(op);
  return cast<GenericOp>(*collapsed->collapsedOp);
}

/// The loop that walks the most memory contiguously. Reductions stay in their order.
std::optional<unsigned> innermostLoop(GenericOp op) {
  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  SmallVector<unsigned> scores(extents.size()), reductions;
  op.getReductionDims(reductions);
  for (OpOperand &operand : op->getOpOperands()) {
    ArrayRef<AffineExpr> indices = op.getMatchingIndexingMap(&operand).getResults();
    for (AffineExpr index : llvm::reverse(indices)) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (isa<AffineConstantExpr>(index) || (loop && extents[loop.getPosition()] == 1))
        continue;
      if (loop)
        scores[loop.getPosition()] += 2 * indices.size() + op.isDpsInit(&operand);
      break;
    }
  }
  std::optional<unsigned> best;
  for (auto [loop, score] : llvm::enumerate(scores)) {
    bool movable = !llvm::is_contained(reductions, loop) || loop == reductions.back();
    if (movable && canKeepLoop(op, loop) && (!best || score >= scores[*best]))
      best = loop;
  }
  return best;
}

/// The op that adds a term to the running value of `init`, if nothing else sees that value.
arith::AddFOp accumulationOf(GenericOp op, OpOperand &init) {
  BlockArgument previous = op.getMatchingBlockArgument(&init);
  auto sum = op.getMatchingYieldValue(&init)->get().getDefiningOp<arith::AddFOp>();
  return sum && previous.hasOneUse() && *previous.user_begin() == sum ? sum : nullptr;
}

/// Keeps the running values of a reduction in registers, and lets LLVM split sums over lanes.
void accumulateInRegisters(RewriterBase &rewriter, GenericOp op, unsigned loop) {
  op = keepLoops(rewriter, op, loop);
  for (OpOperand &init : op.getDpsInitsMutable()) {
    Value output = init.get();
    Value running = createStackBuffer(op, {}, getElementTypeOrSelf(output));
    rewriter.setInsertionPoint(op);
    createCopy(rewriter, op.getLoc(), output, running);
    rewriter.setInsertionPointAfter(op);
    createCopy(rewriter, op.getLoc(), running, output);
    init.set(running);

    if (arith::AddFOp sum = accumulationOf(op, init))
      allowFastMath(sum, arith::FastMathFlags::reassoc);
  }
}

void schedule(RewriterBase &rewriter, GenericOp op) {
  if (llvm::is_contained(op.getStaticLoopRanges(), 0))
    return rewriter.eraseOp(op);
  if (std::optional<Contraction> contraction = findContraction(op))
    return scheduleContraction(rewriter, op, *contraction);

  op = flatten(rewriter, op);
  std::optional<unsigned> loop = innermostLoop(op);
  if (!loop)
    return;
  int64_t lanes = 1;
  if (isVectorizable(op))
    lanes = *llvm::min_element(llvm::map_to_vector(op.getBody()->getArgumentTypes(), lanesOf));
  if (linalg::isReductionIterator(op.getIteratorTypesArray()[*loop]))
    accumulateInRegisters(rewriter, op, *loop);
  else
    vectorizeLoop(rewriter, op, *loop, 2 * lanes);
}

} // namespace

void allowFusedMultiplyAdd(ModuleOp module) {
  for (GenericOp op : collect<GenericOp>(module)) {
    for (OpOperand &init : op.getDpsInitsMutable()) {
      arith::AddFOp sum = isElementwise(op) ? nullptr : accumulationOf(op, init);
      for (Value term : sum ? ValueRange(sum->getOperands()) : ValueRange()) {
        if (auto product = term.getDefiningOp<arith::MulFOp>();
            product && product->hasOneUse() && product->getBlock() == op.getBody()) {
          allowFastMath(product, arith::FastMathFlags::contract);
          allowFastMath(sum, arith::FastMathFlags::contract);
        }
      }
    }
  }
}

void fuseElementwise(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseOpsFusionPatterns(patterns, [](OpOperand *operand) {
    return fusesWithoutRepeats(operand) || onlyForwards(operand->get().getDefiningOp());
  });
  // Uses that only ask for a size, or that repeat another, would stand in the way.
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  applyPatterns(module, std::move(patterns));
}

void fuseContractionConsumers(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (GenericOp consumer : collect<GenericOp>(module))
    if (consumer.hasPureTensorSemantics() && isElementwise(consumer) && isTileable(consumer))
      for (OpOperand &operand : consumer->getOpOperands())
        if (succeeded(fuseContraction(rewriter, consumer, operand)))
          break;
  // A slice of an empty tensor becomes a buffer of one block.
  RewritePatternSet patterns(module.getContext());
  tensor::populateFoldTensorEmptyPatterns(patterns);
  applyPatterns(module, std::move(patterns));
}

void scheduleBuffers(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  // The run-time library copies strided buffers with one memcpy for each element.
  for (auto copy : collect<memref::CopyOp>(module)) {
    auto from = dyn_cast<MemRefType>(copy.getSource().getType());
    auto to = dyn_cast<MemRefType>(copy.getTarget().getType());
    if (!from || !to || (from.getLayout().isIdentity() && to.getLayout().isIdentity()))
      continue;
    rewriter.setInsertionPoint(copy);
    createCopy(rewriter, copy.getLoc(), copy.getSource(), copy.getTarget());
    rewriter.eraseOp(copy);
  }
  for (GenericOp op : collect<GenericOp>(module))
    if (op.hasPureBufferSemantics() && isTileable(op))
      schedule(rewriter, op);
}

} // namespace keel::jit
