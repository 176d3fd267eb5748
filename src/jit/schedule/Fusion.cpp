#include "jit/schedule/Fusion.h"

#include "jit/lowering/Collect.h"
#include "jit/lowering/IndexingMaps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using linalg::GenericOp;

namespace keel::jit {
namespace {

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

/// The op that adds a term to the running value of `init`, if nothing else sees that value.
arith::AddFOp accumulationOf(GenericOp op, OpOperand &init) {
  BlockArgument previous = op.getMatchingBlockArgument(&init);
  auto sum = op.getMatchingYieldValue(&init)->get().getDefiningOp<arith::AddFOp>();
  return sum && previous.hasOneUse() && *previous.user_begin() == sum ? sum : nullptr;
}

void allowContraction(arith::ArithFastMathInterface op) {
  op->setAttr(op.getFastMathAttrName(),
              arith::FastMathFlagsAttr::get(op->getContext(), op.getFastMathFlagsAttr().getValue() |
                                                                  arith::FastMathFlags::contract));
}

/// A copy of `tensor` with elements of another float type.
Value convert(ImplicitLocOpBuilder &builder, Value tensor, Type element) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Value empty =
      tensor::EmptyOp::create(builder, type.clone(element),
                              tensor::createDynamicDimValues(builder, builder.getLoc(), tensor));
  unsigned rank = type.getRank();
  auto body = [&](OpBuilder &inside, Location loc, ValueRange elements) {
    linalg::YieldOp::create(inside, loc,
                            convertScalarToDtype(inside, loc, elements[0], element, false));
  };
  return GenericOp::create(builder, empty.getType(), tensor, empty,
                           SmallVector<AffineMap>(2, builder.getMultiDimIdentityMap(rank)),
                           SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
                           body)
      .getResult(0);
}

/// Processors multiply 16-bit floats as f32, and rounding each partial sum would be slow and crude.
void accumulateInF32(GenericOp op, arith::MulFOp product, arith::AddFOp sum) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Type narrow = sum.getType(), wide = builder.getF32Type();
  op.setDpsInitOperand(0, convert(builder, op.getOutputs().front(), wide));
  builder.setInsertionPoint(product);
  for (OpOperand &factor : product->getOpOperands())
    factor.set(arith::ExtFOp::create(builder, wide, factor.get()));
  for (Value value : {Value(op.getBody()->getArguments().back()), Value(product), Value(sum)})
    value.setType(wide);

  Value result = op.getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  result.setType(op.getOutputs().front().getType());
  builder.setInsertionPointAfter(op);
  Value rounded = convert(builder, result, narrow);
  for (OpOperand *use : uses)
    use->set(rounded);
}

} // namespace

bool onlyForwards(Operation *op) {
  auto generic = dyn_cast_if_present<GenericOp>(op);
  return generic && isElementwise(generic) && llvm::hasSingleElement(*generic.getBody());
}

void relaxContractions(ModuleOp module) {
  for (GenericOp op : collect<GenericOp>(module)) {
    for (OpOperand &init : op.getDpsInitsMutable()) {
      arith::AddFOp sum = isElementwise(op) ? nullptr : accumulationOf(op, init);
      for (Value term : sum ? ValueRange(sum->getOperands()) : ValueRange()) {
        auto product = term.getDefiningOp<arith::MulFOp>();
        if (!product || !product->hasOneUse() || product->getBlock() != op.getBody())
          continue;
        allowContraction(product);
        allowContraction(sum);
        if (isa<Float16Type, BFloat16Type>(sum.getType()) && op.hasPureTensorSemantics() &&
            op.getNumDpsInits() == 1 && sum->hasOneUse())
          accumulateInF32(op, product, sum);
      }
    }
  }
}

void fuseElementwise(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  // A body with checks stays scalar, so nothing is to be gained by making it longer.
  auto isPure = [](Operation *op) {
    auto generic = dyn_cast_if_present<GenericOp>(op);
    return generic && hasPureBody(generic);
  };
  linalg::populateElementwiseOpsFusionPatterns(patterns, [=](OpOperand *operand) {
    Operation *producer = operand->get().getDefiningOp();
    return onlyForwards(producer) ||
           (fusesWithoutRepeats(operand) && isPure(producer) && isPure(operand->getOwner()));
  });
  // Uses that only ask for a size, or that repeat another, would stand in the way.
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  tensor::populateFoldTensorEmptyPatterns(patterns);
  // They only improve the IR, so it does not matter whether they converge.
  (void)applyPatternsGreedily(module, std::move(patterns));
}

} // namespace keel::jit
