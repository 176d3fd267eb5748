#include "jit/schedule/Destinations.h"

#include "jit/lowering/Collect.h"
#include "jit/lowering/IndexingMaps.h"
#include "jit/schedule/Fusion.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::GenericOp;

namespace keel::jit {
namespace {

/// The op that makes `tensor` and nothing else, if it is in `block` and may be moved.
GenericOp movableProducerOf(Value tensor, Block *block) {
  auto op = tensor.getDefiningOp<GenericOp>();
  return op && op->getBlock() == block && op.hasPureTensorSemantics() && op.getNumResults() == 1 &&
                 hasPureBody(op) && writesEachElementOnce(op)
             ? op
             : nullptr;
}

bool overwrites(GenericOp op) {
  return op.getNumReductionLoops() == 0 && !op.payloadUsesValueFromOperand(op.getDpsInitOperand(0));
}

/// Moves the latest reduction that only `consumer` uses, perhaps reshaped, right before it.
void sinkReduction(GenericOp consumer) {
  SmallVector<Operation *> latest;
  for (Value input : consumer.getDpsInputs()) {
    SmallVector<Operation *> chain;
    while (input.hasOneUse() && input.getParentBlock() == consumer->getBlock() &&
           isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(input.getDefiningOp())) {
      chain.push_back(input.getDefiningOp());
      input = chain.back()->getOperand(0);
    }
    GenericOp producer = movableProducerOf(input, consumer->getBlock());
    if (producer && producer.getNumReductionLoops() != 0 && input.hasOneUse() &&
        (latest.empty() || latest.back()->isBeforeInBlock(producer))) {
      latest = std::move(chain);
      latest.push_back(producer);
    }
  }
  for (Operation *op : llvm::reverse(latest))
    op->moveBefore(consumer);
}

/// Gives `use` a copy of the op that makes it, right before its user.
Operation *giveOwnCopy(OpOperand &use) {
  Operation *original = use.get().getDefiningOp();
  Operation *copy = OpBuilder(use.getOwner()).clone(*original);
  use.set(copy->getResult(0));
  if (original->use_empty())
    original->erase();
  return copy;
}

void unshareDestinations(GenericOp op) {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    OpOperand *destination = &init;
    if (GenericOp fill = movableProducerOf(init.get(), op->getBlock());
        fill && onlyForwards(fill) && overwrites(fill) &&
        fill.getOutputs().front().getDefiningOp<tensor::EmptyOp>())
      destination = cast<GenericOp>(giveOwnCopy(init)).getDpsInitOperand(0);
    if (auto empty = destination->get().getDefiningOp<tensor::EmptyOp>();
        empty && empty->getBlock() == op->getBlock())
      giveOwnCopy(*destination);
  }
}

/// The use of an empty tensor that `tensor` is computed into, if there is one in `block`.
OpOperand *destinationOf(Value tensor, Block *block) {
  GenericOp op = movableProducerOf(tensor, block);
  if (op && !overwrites(op) && op.getOutputs().front().hasOneUse())
    op = movableProducerOf(op.getOutputs().front(), block);
  return op && overwrites(op) && op.getOutputs().front().getDefiningOp<tensor::EmptyOp>()
             ? op.getDpsInitOperand(0)
             : nullptr;
}

/// Where the ops begin that will be one kernel with the op that has the `destination`.
Operation *startOfKernel(OpOperand &destination) {
  Operation *op = destination.getOwner();
  for (Operation *earlier = op->getPrevNode(); earlier; earlier = earlier->getPrevNode()) {
    auto generic = dyn_cast<GenericOp>(earlier);
    if (!generic && !isa<tensor::EmptyOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(earlier))
      break;
    if (generic && generic.getNumReductionLoops() != 0 && generic.hasPureTensorSemantics()) {
      Operation *fill = generic.getOutputs().front().getDefiningOp();
      return fill && fill->getBlock() == op->getBlock() && onlyForwards(fill) ? fill : earlier;
    }
    if (generic)
      break;
  }
  return op;
}

/// Builds up a tensor of static shape, box by box.
class Assembly {
public:
  explicit Assembly(Operation *op)
      : op(op), type(cast<RankedTensorType>(op->getResult(0).getType())),
        builder(op->getLoc(), op) {}

  /// Fills must come first: once a piece is in place, it may be read while the whole is written.
  void start(Operation *before) {
    builder.setInsertionPoint(before);
    whole = tensor::EmptyOp::create(builder, type.getShape(), type.getElementType());
  }

  void fill(Value number, ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes) {
    if (llvm::is_contained(sizes, 0))
      return;
    Value box = extract(offsets, sizes);
    auto filled = GenericOp::create(
        builder, box.getType(), ValueRange(), box, builder.getMultiDimIdentityMap(sizes.size()),
        SmallVector<utils::IteratorType>(sizes.size(), utils::IteratorType::parallel),
        [&](OpBuilder &body, Location loc, ValueRange) {
          linalg::YieldOp::create(body, loc, number);
        });
    insert(filled.getResult(0), offsets);
  }

  /// Has `piece` computed in its place if it has a `destination`, and else copies it there.
  void place(Value piece, OpOperand *destination, ArrayRef<int64_t> offsets) {
    builder.setInsertionPoint(op);
    if (destination) {
      builder.setInsertionPoint(destination->getOwner());
      destination->set(extract(offsets, cast<RankedTensorType>(piece.getType()).getShape()));
      builder.setInsertionPointAfterValue(piece);
    }
    insert(piece, offsets);
  }

  void finish() {
    op->getResult(0).replaceAllUsesWith(whole);
    op->erase();
  }

private:
  SmallVector<OpFoldResult> indices(ArrayRef<int64_t> numbers) {
    return getAsIndexOpFoldResult(builder.getContext(), numbers);
  }
  SmallVector<OpFoldResult> ones() { return indices(SmallVector<int64_t>(type.getRank(), 1)); }

  Value extract(ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes) {
    return tensor::ExtractSliceOp::create(builder, whole, indices(offsets), indices(sizes), ones());
  }

  void insert(Value piece, ArrayRef<int64_t> offsets) {
    whole = tensor::InsertSliceOp::create(
        builder, piece, whole, indices(offsets),
        indices(cast<RankedTensorType>(piece.getType()).getShape()), ones());
  }

  Operation *op;
  RankedTensorType type;
  ImplicitLocOpBuilder builder;
  Value whole;
};

void assemble(tensor::PadOp pad) {
  Value number = pad.getConstantPaddingValue();
  OpOperand *destination = destinationOf(pad.getSource(), pad->getBlock());
  Operation *start = destination ? startOfKernel(*destination) : pad;
  number = OpBuilder(start).clone(*number.getDefiningOp())->getResult(0);
  Assembly assembly(pad);
  assembly.start(start);

  // The margins of each dimension, without the corners that those before it have covered.
  ArrayRef<int64_t> low = pad.getStaticLow(), inner = pad.getSourceType().getShape();
  SmallVector<int64_t> offsets(low.size()), sizes(pad.getResultType().getShape());
  for (size_t dimension : llvm::seq(low.size())) {
    sizes[dimension] = low[dimension];
    assembly.fill(number, offsets, sizes);
    offsets[dimension] = low[dimension] + inner[dimension];
    sizes[dimension] = pad.getStaticHigh()[dimension];
    assembly.fill(number, offsets, sizes);
    offsets[dimension] = low[dimension];
    sizes[dimension] = inner[dimension];
  }
  assembly.place(pad.getSource(), destination, low);
  assembly.finish();
}

void assemble(tensor::ConcatOp concat) {
  struct Piece {
    Value tensor;
    OpOperand *destination;
    SmallVector<int64_t> offsets;
  };
  SmallVector<Piece> computed, copied;
  SmallVector<int64_t> offsets(concat.getRank());
  for (Value input : concat.getInputs()) {
    OpOperand *destination = input.hasOneUse() ? destinationOf(input, concat->getBlock()) : nullptr;
    (destination ? computed : copied).push_back({input, destination, offsets});
    offsets[concat.getDim()] += cast<RankedTensorType>(input.getType()).getDimSize(concat.getDim());
  }
  llvm::sort(computed, [](const Piece &a, const Piece &b) {
    return a.destination->getOwner()->isBeforeInBlock(b.destination->getOwner());
  });
  Assembly assembly(concat);
  assembly.start(computed.empty() ? concat : computed.front().destination->getOwner());
  // A piece can be computed in place only once those before it are complete.
  Operation *complete = nullptr;
  for (const Piece &piece : computed) {
    if (complete && !complete->isBeforeInBlock(piece.destination->getOwner())) {
      copied.push_back(piece);
      continue;
    }
    assembly.place(piece.tensor, piece.destination, piece.offsets);
    complete = piece.tensor.getDefiningOp();
  }
  for (const Piece &piece : copied)
    assembly.place(piece.tensor, nullptr, piece.offsets);
  assembly.finish();
}

} // namespace

bool canAssembleInPlace(Operation *op) {
  auto isFixed = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
           !tensor.getEncoding();
  };
  if (!isa<tensor::PadOp, tensor::ConcatOp>(op) || !llvm::all_of(op->getOperandTypes(), isFixed) ||
      !isFixed(op->getResult(0).getType()))
    return false;
  auto pad = dyn_cast<tensor::PadOp>(op);
  if (!pad)
    return true;
  auto isNegative = [](int64_t margin) { return margin < 0; };
  Value number = pad.getConstantPaddingValue();
  return number && number.getDefiningOp<arith::ConstantOp>() && isMemoryEffectFree(pad) &&
         llvm::none_of(pad.getStaticLow(), isNegative) &&
         llvm::none_of(pad.getStaticHigh(), isNegative);
}

void assignDestinations(ModuleOp module) {
  for (GenericOp op : collect<GenericOp>(module))
    if (op.hasPureTensorSemantics() && op.getNumReductionLoops() == 0 && hasPureBody(op))
      sinkReduction(op);
  for (GenericOp op : collect<GenericOp>(module))
    if (op.hasPureTensorSemantics())
      unshareDestinations(op);
  for (Operation *op : llvm::filter_to_vector(collect(module), canAssembleInPlace)) {
    if (auto pad = dyn_cast<tensor::PadOp>(op))
      assemble(pad);
    else
      assemble(cast<tensor::ConcatOp>(op));
  }
}

} // namespace keel::jit
