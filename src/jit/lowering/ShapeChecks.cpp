#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"
#include "jit/lowering/IndexingMaps.h"
#include "jit/lowering/Signature.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace keel::jit {
namespace {

ShapedType typeOf(Value shaped) { return cast<ShapedType>(shaped.getType()); }

/// One dimension of a tensor or memref.
struct Extent {
  Value shaped;
  int64_t dimension;

  /// The extent that this one was copied from, if any.
  std::optional<Extent> source() const {
    Operation *op = shaped.getDefiningOp();
    if (auto tied = dyn_cast_if_present<DestinationStyleOpInterface>(op))
      return Extent{tied.getTiedOpOperand(cast<OpResult>(shaped))->get(), dimension};
    if (!isa_and_present<tensor::EmptyOp, memref::AllocOp>(op) ||
        !typeOf(shaped).isDynamicDim(dimension))
      return std::nullopt;
    Value size = op->getOperand(typeOf(shaped).getDynamicDimIndex(dimension));
    if (auto dim = size.getDefiningOp<ShapedDimOpInterface>())
      if (std::optional<int64_t> index = getConstantIntValue(dim.getDimension());
          index && typeOf(dim.getShapedValue()).hasRank() &&
          uint64_t(*index) < uint64_t(typeOf(dim.getShapedValue()).getRank()))
        return Extent{dim.getShapedValue(), *index};
    return std::nullopt;
  }
};

/// A size and what a message calls it.
struct Size {
  Value value;
  std::string label;
};

class ShapeChecker : public Checker {
public:
  using Checker::Checker;

  void checkLoopSizes(linalg::LinalgOp structured) {
    SmallVector<Size> loops(structured.getNumLoops());
    SmallVector<std::pair<AffineExpr, Size>> windows;
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = structured.getMatchingIndexingMap(&operand);
      for (auto [position, expr] : llvm::enumerate(map.getResults())) {
        Size size = sizeOf(operand, position);
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (!loop)
          windows.emplace_back(expr, size);
        else if (Size &known = loops[loop.getPosition()]; known.value)
          checkEqual(known, size);
        else
          known = size;
      }
    }
    auto sizes = llvm::map_to_vector(loops, [](const Size &loop) { return loop.value; });
    // An op with any other index becomes loops, whose accesses are checked one by one.
    for (auto &[expr, size] : windows)
      if (isLinear(expr))
        for (bool largest : {false, true})
          checkReach(size, extreme(expr, sizes, largest), isEmpty(sizes));
  }

  void checkSameShape(OpOperand &first, OpOperand &second, int64_t except = -1) {
    if (typeOf(first.get()).hasRank() && typeOf(second.get()).hasRank()) {
      for (int64_t position : llvm::seq(typeOf(first.get()).getRank()))
        if (position != except)
          checkEqual(sizeOf(first, position), sizeOf(second, position));
      return;
    }
    Value rank = rankOf(first.get());
    checkEqual({rank, "that of the other operand"}, {rankOf(second.get()), "the rank"});
    accumulate(rank, index(0), [&](Value position, Value unused) {
      checkEqual({dimension(first.get(), position), "that of the other operand"},
                 {dimension(second.get(), position), "a size"});
      return unused;
    });
  }

  void checkCast(OpOperand &source) {
    ShapedType type = typeOf(op->getResult(0));
    if (!type.hasRank())
      return;
    checkEqual({index(type.getRank()), "that of the result"}, {rankOf(source.get()), "the rank"});
    for (int64_t position : llvm::seq(type.getRank()))
      if (!type.isDynamicDim(position))
        checkResultSize(position, sizeOf(source, position));
  }

  void checkConcat(tensor::ConcatOp concat) {
    Value total = wide(0);
    for (OpOperand &input : op->getOpOperands()) {
      checkSameShape(op->getOpOperand(0), input, concat.getDim());
      total = add(total, wide(sizeOf(input, concat.getDim()).value));
    }
    for (int64_t position : llvm::seq(concat.getRank()))
      if (position != int64_t(concat.getDim()))
        checkResultSize(position, sizeOf(op->getOpOperand(0), position));
    checkResultSize(concat.getDim(), {checkedTotal(total), "the sum of the sizes"});
  }

  void checkPad(tensor::PadOp pad) {
    for (auto [position, low, high] :
         llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
      checkNotNegative({low, high});
      Value total = add(wide(sizeOf(pad.getSourceMutable(), position).value),
                        add(wide(index(low)), wide(index(high))));
      checkResultSize(position, {checkedTotal(total), "the padded size"});
    }
  }

  template <typename PackOrUnpack>
  void checkPacked(PackOrUnpack relayout, OpOperand &plain, OpOperand &packed, bool mayPad) {
    SmallVector<Value> sizes = shapeOf(plain.get());
    SmallVector<OpFoldResult> tiles = relayout.getMixedTiles();
    for (auto [position, tile] : llvm::zip(relayout.getInnerDimsPos(), tiles)) {
      require(compare(Predicate::sgt, index(tile), 0), Check::Kind::Value, "empty tile");
      if (!mayPad)
        require(
            compare(Predicate::eq, createOrFold<arith::RemUIOp>(sizes[position], index(tile)), 0),
            Check::Kind::Value, "a partial tile without a padding value");
    }
    SmallVector<OpFoldResult> wanted =
        linalg::PackOp::getResultShape(*this, getLoc(), getAsOpFoldResult(sizes), tiles,
                                       relayout.getInnerDimsPos(), relayout.getOuterDimsPerm());
    for (auto [position, size] : llvm::enumerate(wanted))
      checkEqual({index(size), "what the tiles make of the other operand"},
                 sizeOf(packed, position));
  }

  void checkNotNegative(ArrayRef<OpFoldResult> sizes) {
    for (OpFoldResult size : sizes)
      if (Value value = index(size); !value.getDefiningOp<ShapedDimOpInterface>())
        require(compare(Predicate::sge, value, 0), Check::Kind::Value, "negative size");
  }

  void checkDimension(ShapedDimOpInterface dim) {
    Value position = index(dim.getDimension()), rank = rankOf(dim.getShapedValue());
    require(
        compare(Predicate::ult, position, rank),
        {Check::Kind::Bounds, {"dimension ", " is out of bounds for rank ", " in " + describe(op)}},
        {position, rank});
  }

  template <typename Slice>
  void checkSlice(Slice slice, OpOperand &whole) {
    for (auto [position, offset, length, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(), slice.getMixedStrides())) {
      checkNotNegative(length);
      Value first = index(offset), count = index(length);
      Value steps = subtract(count, index(1));
      // A sum that overflows is negative, but a product can be anything.
      Value last = isOneInteger(stride)
                       ? add(first, steps)
                       : add(wide(first), multiply(wide(steps), wide(index(stride))));
      Size size = sizeOf(whole, position);
      for (Value reached : {first, last})
        checkReach(size, reached, isEmpty(count));
    }
  }

  template <typename Insertion>
  void checkInsertion(Insertion insert) {
    checkSlice(insert, insert.getDestMutable());
    llvm::SmallBitVector dropped = insert.getDroppedDims();
    int64_t kept = 0;
    for (auto [position, size] : llvm::enumerate(insert.getMixedSizes()))
      if (!dropped[position])
        checkEqual({index(size), "its slice's"}, sizeOf(insert.getSourceMutable(), kept++));
  }

  template <typename Expansion>
  void checkExpansion(Expansion expand) {
    SmallVector<OpFoldResult> sizes =
        getMixedValues(expand.getStaticOutputShape(), expand.getOutputShape(), getContext());
    checkNotNegative(sizes);
    for (auto [position, group] : llvm::enumerate(expand.getReassociationIndices())) {
      auto factors = llvm::map_to_vector(group, [&](int64_t part) { return index(sizes[part]); });
      checkEqual({product(factors), "the product of its parts"},
                 sizeOf(expand.getSrcMutable(), position));
    }
  }

  template <typename Collapse>
  void checkCollapse(Collapse collapse) {
    SmallVector<Value> sizes = shapeOf(collapse.getSrc());
    for (auto [position, group] : llvm::enumerate(collapse.getReassociationIndices()))
      if (group.size() > 1)
        checkedTotal(product(llvm::map_to_vector(group, [&](int64_t i) { return sizes[i]; })));
  }

  void checkReshape(Value source, Value shape) {
    auto entry = [&](Value position) {
      Value number = isa<TensorType>(shape.getType())
                         ? createOrFold<tensor::ExtractOp>(shape, position)
                         : createOrFold<memref::LoadOp>(shape, position);
      if (auto integer = dyn_cast<IntegerType>(number.getType()); integer && !integer.isSignless())
        number =
            UnrealizedConversionCastOp::create(*this, getIntegerType(integer.getWidth()), number)
                .getResult(0);
      return convert(number, getIndexType());
    };
    ShapedType result = typeOf(op->getResult(0));
    for (int64_t position : llvm::seq(result.hasRank() ? result.getRank() : 0))
      checkResultSize(position, {entry(index(position)), "an entry of the shape"});
    Value wanted = accumulate(dimension(shape, 0), index(1), [&](Value position, Value before) {
      Value size = entry(position);
      checkNotNegative({size});
      return product({before, size});
    });
    Value present = accumulate(rankOf(source), index(1), [&](Value position, Value before) {
      return multiply(before, dimension(source, position));
    });
    checkEqual({wanted, "that of the result"}, {present, "the number of elements"});
  }

  void checkSteps(LoopLikeOpInterface loop) {
    for (OpFoldResult step : loop.getLoopSteps().value_or(SmallVector<OpFoldResult>()))
      require(compare(Predicate::sgt, index(step), 0), Check::Kind::Value,
              "a step that is not positive");
  }

private:
  /// Passes a value through `step` for each position below `count`.
  Value accumulate(Value count, Value value, function_ref<Value(Value, Value)> step) {
    if (std::optional<int64_t> known = getConstantIntValue(count)) {
      for (int64_t position : llvm::seq(*known))
        value = step(index(position), value);
      return value;
    }
    auto loop = scf::ForOp::create(*this, index(0), count, index(1), value);
    InsertionGuard guard(*this);
    setInsertionPointToStart(loop.getBody());
    scf::YieldOp::create(*this, step(loop.getInductionVar(), loop.getRegionIterArg(0)));
    return loop.getResult(0);
  }

  /// The least or greatest value of the linear `expr`, as a wide integer.
  Value extreme(AffineExpr expr, ArrayRef<Value> sizes, bool largest) {
    if (auto number = dyn_cast<AffineConstantExpr>(expr))
      return wide(number.getValue());
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      return largest ? wide(subtract(sizes[loop.getPosition()], index(1))) : wide(0);
    auto binary = cast<AffineBinaryOpExpr>(expr);
    if (expr.getKind() == AffineExprKind::Add)
      return add(extreme(binary.getLHS(), sizes, largest),
                 extreme(binary.getRHS(), sizes, largest));
    int64_t factor = cast<AffineConstantExpr>(binary.getRHS()).getValue();
    return multiply(extreme(binary.getLHS(), sizes, largest != (factor < 0)), wide(factor));
  }

  Size sizeOf(OpOperand &operand, int64_t position) {
    Extent extent{operand.get(), position};
    while (std::optional<Extent> source = extent.source())
      extent = *source;
    Value value = dimension(extent.shaped, extent.dimension);
    if (auto argument = dyn_cast<BlockArgument>(extent.shaped)) {
      auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
      if (function && argument.getOwner()->isEntryBlock())
        return {value, formatv("dimension {0} of {1}{2}", extent.dimension, labelOf(argument),
                               function.isPublic() ? "" : " of @" + function.getName().str())};
    }
    return {value, formatv("dimension {0} of operand #{1}", position, operand.getOperandNumber())};
  }

  Value checkedTotal(Value total) {
    require(compare(Predicate::ule, total, maxBytes), Check::Kind::Value, "a size overflows");
    return convert(total, getIndexType());
  }

  void checkResultSize(int64_t position, const Size &size) {
    if (ShapedType type = typeOf(op->getResult(0)); !type.isDynamicDim(position))
      checkEqual({index(type.getDimSize(position)), "that of the result"}, size);
  }

  void checkEqual(const Size &first, const Size &second) {
    require(compare(Predicate::eq, first.value, second.value),
            {Check::Kind::Value,
             {second.label + " is ",
              ", but " + describe(op) + " needs it to equal " + first.label + ", which is ", ""}},
            {second.value, first.value});
  }

  void checkReach(const Size &size, Value reached, Value unless) {
    require(
        either(unless, compare(Predicate::ult, reached, convert(size.value, reached.getType()))),
        {Check::Kind::Value,
         {size.label + " is ", ", but " + describe(op) + " uses its index ", ""}},
        {size.value, reached});
  }
};

} // namespace

void checkShapes(ModuleOp module, Checks &checks) {
  for (Operation *op : collect(module)) {
    ShapeChecker checker(op, checks);
    MutableArrayRef<OpOperand> operands = op->getOpOperands();
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](linalg::LinalgOp structured) {
          if (structured.hasDynamicShape() || !structured.hasOnlyProjectedPermutations())
            checker.checkLoopSizes(structured);
        })
        .Case<linalg::SoftmaxOp, memref::CopyOp, bufferization::MaterializeInDestinationOp>(
            [&](auto) { checker.checkSameShape(operands[0], operands[1]); })
        .Case<memref::CastOp, tensor::CastOp, tensor::BitcastOp>(
            [&](auto) { checker.checkCast(operands[0]); })
        .Case([&](tensor::ConcatOp concat) { checker.checkConcat(concat); })
        .Case([&](tensor::PadOp pad) { checker.checkPad(pad); })
        .Case([&](linalg::PackOp pack) {
          checker.checkPacked(pack, operands[0], operands[1], bool(pack.getPaddingValue()));
        })
        .Case([&](linalg::UnPackOp unpack) {
          checker.checkPacked(unpack, operands[1], operands[0], /*mayPad=*/true);
        })
        .Case<tensor::EmptyOp, tensor::SplatOp, memref::AllocOp, memref::AllocaOp,
              bufferization::AllocTensorOp>(
            [&](auto made) { checker.checkNotNegative(getAsOpFoldResult(made.getDynamicSizes())); })
        .Case([&](tensor::GenerateOp generate) {
          checker.checkNotNegative(getAsOpFoldResult(generate.getDynamicExtents()));
        })
        .Case<memref::SubViewOp, tensor::ExtractSliceOp>(
            [&](auto slice) { checker.checkSlice(slice, operands[0]); })
        .Case<tensor::InsertSliceOp, tensor::ParallelInsertSliceOp>(
            [&](auto insert) { checker.checkInsertion(insert); })
        .Case<memref::ExpandShapeOp, tensor::ExpandShapeOp>(
            [&](auto expand) { checker.checkExpansion(expand); })
        .Case<memref::CollapseShapeOp, tensor::CollapseShapeOp>(
            [&](auto collapse) { checker.checkCollapse(collapse); })
        .Case<memref::ReshapeOp, tensor::ReshapeOp>(
            [&](auto reshape) { checker.checkReshape(reshape.getSource(), reshape.getShape()); })
        .Case([&](ShapedDimOpInterface dim) { checker.checkDimension(dim); })
        .Case<scf::ForOp, scf::ForallOp, scf::ParallelOp>(
            [&](auto loop) { checker.checkSteps(loop); });
  }
}

} // namespace keel::jit
