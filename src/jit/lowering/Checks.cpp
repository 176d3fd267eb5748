#include "jit/lowering/Checks.h"

#include "jit/lowering/Collect.h"
#include "jit/lowering/Signature.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/RuntimeVerifiableOpInterface.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;
using Predicate = arith::CmpIPredicate;

namespace keel::jit {
namespace {

/// "linalg.matmul at model.py:12"
std::string describe(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>()) {
    StringRef file = place.getFilename();
    text += file == "-" ? formatv(" at line {0}", place.getLine()).str()
                        : formatv(" at {0}:{1}", file, place.getLine()).str();
  }
  return text;
}

/// One dimension of a tensor or memref.
struct Extent {
  Value shaped;
  int64_t dimension;

  /// The extent that this one was copied from, if any.
  std::optional<Extent> source() const {
    Operation *op = shaped.getDefiningOp();
    if (auto tied = dyn_cast_if_present<DestinationStyleOpInterface>(op))
      return Extent{tied.getTiedOpOperand(cast<OpResult>(shaped))->get(), dimension};
    if (!isa_and_present<tensor::EmptyOp, memref::AllocOp>(op))
      return std::nullopt;
    auto type = cast<ShapedType>(shaped.getType());
    if (!type.isDynamicDim(dimension))
      return std::nullopt;
    Value size = op->getOperand(type.getDynamicDimIndex(dimension));
    if (auto dim = size.getDefiningOp<ShapedDimOpInterface>())
      if (std::optional<int64_t> index = getConstantIntValue(dim.getDimension()))
        return Extent{dim.getShapedValue(), *index};
    return std::nullopt;
  }
};

/// A size and what a message calls it.
struct Size {
  Value value;
  std::string label;
};

/// Inserts checks before one op.
class Checker {
public:
  Checker(Operation *op, std::vector<Check> &checks)
      : op(op), builder(op->getLoc(), op), checks(checks) {}

  void checkLoopSizes(linalg::LinalgOp structured) {
    SmallVector<Size> loops(structured.getNumLoops());
    SmallVector<std::pair<AffineExpr, Size>> windows;
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = structured.getMatchingIndexingMap(&operand);
      for (auto [dimension, expr] : llvm::enumerate(map.getResults())) {
        Size size = sizeOf(operand, dimension);
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (!loop)
          windows.emplace_back(expr, size);
        else if (Size &known = loops[loop.getPosition()]; known.value)
          checkEqual(known, size);
        else
          known = size;
      }
    }
    for (auto &[expr, size] : windows)
      checkWindow(expr, loops, size);
  }

  void checkSameShape(OpOperand &first, OpOperand &second, int64_t except = -1) {
    auto type = cast<ShapedType>(first.get().getType());
    if (!type.hasRank() || !cast<ShapedType>(second.get().getType()).hasRank())
      return;
    for (int64_t dimension : llvm::seq(type.getRank()))
      if (dimension != except)
        checkEqual(sizeOf(first, dimension), sizeOf(second, dimension));
  }

  template <typename PackOrUnpack>
  void checkPacked(PackOrUnpack relayout, OpOperand &plain, OpOperand &packed) {
    SmallVector<OpFoldResult> sizes;
    for (int64_t dimension : llvm::seq(cast<ShapedType>(plain.get().getType()).getRank()))
      sizes.push_back(getAsOpFoldResult(sizeOf(plain, dimension).value));
    SmallVector<OpFoldResult> wanted =
        linalg::PackOp::getResultShape(builder, op->getLoc(), sizes, relayout.getMixedTiles(),
                                       relayout.getInnerDimsPos(), relayout.getOuterDimsPerm());
    for (auto [dimension, size] : llvm::enumerate(wanted))
      checkEqual({valueOf(size), "what the tiles make of the other operand"},
                 sizeOf(packed, dimension));
  }

  void checkNotNegative(ArrayRef<OpFoldResult> sizes) {
    for (OpFoldResult size : sizes)
      if (Value value = valueOf(size); !value.getDefiningOp<ShapedDimOpInterface>())
        require(compare(Predicate::sge, value, valueOf(builder.getIndexAttr(0))),
                {Check::Kind::Size, {"negative size in " + describe(op)}});
  }

  void checkDimension(ShapedDimOpInterface dim) {
    auto type = cast<ShapedType>(dim.getShapedValue().getType());
    Value rank = type.hasRank() ? valueOf(builder.getIndexAttr(type.getRank()))
                 : isa<TensorType>(type)
                     ? builder.createOrFold<tensor::RankOp>(dim.getShapedValue())
                     : builder.createOrFold<memref::RankOp>(dim.getShapedValue());
    Value index = valueOf(dim.getDimension());
    require(
        compare(Predicate::ult, index, rank),
        {Check::Kind::Bounds, {"dimension ", " is out of bounds for rank ", " in " + describe(op)}},
        {index, rank});
  }

  void checkSlice(OffsetSizeAndStrideOpInterface slice, OpOperand &whole) {
    Value zero = arith::ConstantIndexOp::create(builder, 0);
    Value one = arith::ConstantIndexOp::create(builder, 1);
    for (auto [dimension, range] :
         llvm::enumerate(getOrCreateRanges(slice, builder, op->getLoc()))) {
      Value first = cast<Value>(range.offset), count = cast<Value>(range.size);
      checkNotNegative(range.size);
      Value last = builder.createOrFold<arith::AddIOp>(
          first, builder.createOrFold<arith::MulIOp>(
                     builder.createOrFold<arith::SubIOp>(count, one), cast<Value>(range.stride)));
      Size size = sizeOf(whole, dimension);
      for (Value index : {first, last})
        checkReach(size, index, compare(Predicate::eq, count, zero));
    }
  }

  void checkInsertedSizes(tensor::InsertSliceOp insert) {
    llvm::SmallBitVector dropped = insert.getDroppedDims();
    int64_t dimension = 0;
    for (auto [position, size] : llvm::enumerate(insert.getMixedSizes()))
      if (!dropped[position])
        checkEqual({valueOf(size), "its slice's"}, sizeOf(insert.getSourceMutable(), dimension++));
  }

  void checkReshape() {
    Value source = op->getOperand(0), result = op->getResult(0);
    if (!cast<ShapedType>(source.getType()).hasRank() ||
        !cast<ShapedType>(result.getType()).hasRank())
      return;
    builder.setInsertionPointAfter(op);
    auto count = [&](Value shaped) {
      Value product = arith::ConstantIndexOp::create(builder, 1);
      for (int64_t dimension : llvm::seq(cast<ShapedType>(shaped.getType()).getRank()))
        product = builder.createOrFold<arith::MulIOp>(product, valueOf(Extent{shaped, dimension}));
      return product;
    };
    checkEqual({count(result), "that of the result"}, {count(source), "the number of elements"});
  }

  void checkIndices(Value memref, ValueRange indices) {
    for (auto [dimension, index] : llvm::enumerate(indices)) {
      Value size = builder.createOrFold<memref::DimOp>(memref, dimension);
      require(compare(Predicate::ult, index, size),
              {Check::Kind::Bounds,
               {"index ", formatv(" is out of bounds for dimension {0} of size ", dimension),
                " in " + describe(op)}},
              {index, size});
    }
  }

  /// The processor traps on a zero divisor, and on the one signed quotient that overflows.
  void checkDivision(bool isSigned) {
    Value dividend = op->getOperand(0), divisor = op->getOperand(1);
    Type element = getElementTypeOrSelf(divisor);
    unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
    auto differs = [&](Value value, const APInt &from) {
      TypedAttr constant = builder.getIntegerAttr(element, from);
      if (auto vector = dyn_cast<VectorType>(value.getType()))
        constant = DenseElementsAttr::get(vector, Attribute(constant));
      return compare(Predicate::ne, value, arith::ConstantOp::create(builder, constant));
    };
    require(differs(divisor, APInt::getZero(width)),
            {Check::Kind::Division, {"division by zero in " + describe(op)}});
    if (isSigned)
      require(builder.createOrFold<arith::OrIOp>(differs(dividend, APInt::getSignedMinValue(width)),
                                                 differs(divisor, APInt::getAllOnes(width))),
              {Check::Kind::Assertion, {"the quotient overflows in " + describe(op)}});
  }

  void replaceAssertion(cf::AssertOp assertion, Check::Kind kind) {
    require(assertion.getArg(), {kind, {assertion.getMsg().str()}});
    assertion.erase();
  }

private:
  Value valueOf(OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(builder, op->getLoc(), index);
  }

  Value valueOf(Extent extent) {
    return isa<TensorType>(extent.shaped.getType())
               ? builder.createOrFold<tensor::DimOp>(extent.shaped, extent.dimension)
               : builder.createOrFold<memref::DimOp>(extent.shaped, extent.dimension);
  }

  Size sizeOf(OpOperand &operand, int64_t dimension) {
    Extent extent{operand.get(), dimension};
    while (std::optional<Extent> source = extent.source())
      extent = *source;
    Value value = valueOf(extent);
    if (auto argument = dyn_cast<BlockArgument>(extent.shaped)) {
      auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
      if (function && argument.getOwner()->isEntryBlock())
        return {value, formatv("dimension {0} of {1}{2}", extent.dimension, labelOf(argument),
                               function.isPublic() ? "" : " of @" + function.getName().str())};
    }
    return {value, formatv("dimension {0} of operand #{1}", dimension, operand.getOperandNumber())};
  }

  void checkEqual(const Size &first, const Size &second) {
    require(compare(Predicate::eq, first.value, second.value),
            {Check::Kind::Size,
             {second.label + " is ",
              ", but " + describe(op) + " needs it to equal " + first.label + ", which is ", ""}},
            {second.value, first.value});
  }

  /// Like the verifier for static shapes, looks at the first and the last iteration.
  void checkWindow(AffineExpr expr, ArrayRef<Size> loops, const Size &size) {
    Value zero = arith::ConstantIndexOp::create(builder, 0);
    Value one = arith::ConstantIndexOp::create(builder, 1);
    Value empty = arith::ConstantIntOp::create(builder, 0, 1);
    SmallVector<Value> first(loops.size(), zero), last;
    for (const Size &loop : loops) {
      empty = builder.createOrFold<arith::OrIOp>(empty, compare(Predicate::eq, loop.value, zero));
      last.push_back(builder.createOrFold<arith::SubIOp>(loop.value, one));
    }
    for (ValueRange iteration : {ValueRange(first), ValueRange(last)}) {
      Value index = builder.createOrFold<affine::AffineApplyOp>(
          AffineMap::get(loops.size(), 0, expr), iteration);
      checkReach(size, index, empty);
    }
  }

  void checkReach(const Size &size, Value index, Value unless) {
    require(builder.createOrFold<arith::OrIOp>(unless, compare(Predicate::ult, index, size.value)),
            {Check::Kind::Size,
             {size.label + " is ", ", but " + describe(op) + " uses its index ", ""}},
            {size.value, index});
  }

  Value compare(Predicate predicate, Value left, Value right) {
    return builder.createOrFold<arith::CmpIOp>(predicate, left, right);
  }

  void require(Value condition, Check check, ValueRange values = {}) {
    if (matchPattern(condition, m_One()))
      return;
    if (auto vector = dyn_cast<VectorType>(condition.getType())) {
      auto flat = VectorType::get(vector.getNumElements(), builder.getI1Type());
      condition =
          vector::ReductionOp::create(builder, vector::CombiningKind::AND,
                                      builder.createOrFold<vector::ShapeCastOp>(flat, condition));
    }
    Value failed =
        builder.createOrFold<arith::XOrIOp>(condition, arith::ConstantIntOp::create(builder, 1, 1));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(scf::IfOp::create(builder, failed).thenBlock());
    SmallVector<Value> operands = {arith::ConstantIndexOp::create(builder, checks.size())};
    llvm::append_range(operands, values);
    operands.resize(3, operands.front());
    func::CallOp::create(builder, failureSymbol, TypeRange(), operands);
    checks.push_back(std::move(check));
  }

  Operation *op;
  ImplicitLocOpBuilder builder;
  std::vector<Check> &checks;
};

void declareFailure(ModuleOp module, ArrayRef<Check> checks) {
  if (checks.empty() || module.lookupSymbol(failureSymbol))
    return;
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Type index = builder.getIndexType();
  func::FuncOp::create(builder, module.getLoc(), failureSymbol,
                       builder.getFunctionType({index, index, index}, {}))
      .setPrivate();
}

/// Has MLIR assert the preconditions of `op`, and turns the assertions into checks.
void checkPreconditions(RuntimeVerifiableOpInterface op, std::vector<Check> &checks) {
  struct : OpBuilder::Listener {
    void notifyOperationInserted(Operation *inserted, OpBuilder::InsertPoint) override {
      if (auto assertion = dyn_cast<cf::AssertOp>(inserted))
        assertions.insert(assertion);
    }
    llvm::SetVector<cf::AssertOp> assertions;
  } listener;
  OpBuilder builder(op, &listener);
  op.generateRuntimeVerification(builder, op.getLoc(), [](Operation *op, StringRef cause) {
    return (cause + " in " + describe(op)).str();
  });
  for (cf::AssertOp assertion : listener.assertions)
    Checker(assertion, checks).replaceAssertion(assertion, Check::Kind::Size);
}

/// Whether `op` divides as signed, or nothing if it is no integer division.
std::optional<bool> divisionSignedness(Operation *op) {
  return llvm::StringSwitch<std::optional<bool>>(op->getName().getStringRef())
      .Cases({"arith.divsi", "arith.remsi", "arith.ceildivsi", "arith.floordivsi", "index.divs",
              "index.rems", "index.ceildivs", "index.floordivs"},
             true)
      .Cases({"arith.divui", "arith.remui", "arith.ceildivui", "index.divu", "index.remu",
              "index.ceildivu"},
             false)
      .Default(std::nullopt);
}

} // namespace

std::string Check::message(int64_t first, int64_t second) const {
  if (pieces.size() == 1)
    return pieces[0];
  return pieces[0] + std::to_string(first) + pieces[1] + std::to_string(second) + pieces[2];
}

void checkShapes(ModuleOp module, std::vector<Check> &checks) {
  for (Operation *op : collect(module)) {
    Checker checker(op, checks);
    MutableArrayRef<OpOperand> operands = op->getOpOperands();
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](linalg::LinalgOp structured) {
          if (structured.hasDynamicShape())
            checker.checkLoopSizes(structured);
        })
        .Case<linalg::SoftmaxOp, memref::CopyOp, bufferization::MaterializeInDestinationOp>(
            [&](auto) { checker.checkSameShape(operands[0], operands[1]); })
        .Case([&](tensor::ConcatOp concat) {
          for (OpOperand &other : operands.drop_front())
            checker.checkSameShape(operands[0], other, concat.getDim());
        })
        .Case([&](linalg::PackOp pack) { checker.checkPacked(pack, operands[0], operands[1]); })
        .Case([&](linalg::UnPackOp pack) { checker.checkPacked(pack, operands[1], operands[0]); })
        .Case([&](tensor::PadOp pad) {
          checker.checkNotNegative(pad.getMixedLowPad());
          checker.checkNotNegative(pad.getMixedHighPad());
        })
        .Case<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp, tensor::SplatOp>(
            [&](auto made) { checker.checkNotNegative(getAsOpFoldResult(made.getDynamicSizes())); })
        .Case<memref::SubViewOp, tensor::ExtractSliceOp>(
            [&](auto slice) { checker.checkSlice(slice, operands[0]); })
        .Case([&](tensor::InsertSliceOp insert) {
          checker.checkSlice(insert, insert.getDestMutable());
          checker.checkInsertedSizes(insert);
        })
        .Case<memref::ExpandShapeOp, memref::ReshapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
            [&](auto) { checker.checkReshape(); })
        .Case([&](ShapedDimOpInterface dim) { checker.checkDimension(dim); })
        .Case<memref::CastOp, tensor::CastOp>(
            [&](auto) { checkPreconditions(cast<RuntimeVerifiableOpInterface>(op), checks); });
  }
  declareFailure(module, checks);
}

void checkOperations(ModuleOp module, std::vector<Check> &checks) {
  for (Operation *op : collect(module)) {
    Checker checker(op, checks);
    if (auto load = dyn_cast<memref::LoadOp>(op))
      checker.checkIndices(load.getMemRef(), load.getIndices());
    else if (auto store = dyn_cast<memref::StoreOp>(op))
      checker.checkIndices(store.getMemRef(), store.getIndices());
    else if (auto assertion = dyn_cast<cf::AssertOp>(op))
      checker.replaceAssertion(assertion, Check::Kind::Assertion);
    else if (std::optional<bool> isSigned = divisionSignedness(op))
      checker.checkDivision(*isSigned);
  }
  declareFailure(module, checks);
}

} // namespace keel::jit
