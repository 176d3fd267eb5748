#include "jit/lowering/Checker.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace keel::jit {

unsigned widthOf(Type scalar) { return scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth(); }

int64_t bytesOf(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return 2 * bytesOf(complex.getElementType());
  int64_t rows = 1, lanes = 1;
  if (auto vector = dyn_cast<VectorType>(element)) {
    lanes = vector.getRank() ? vector.getShape().back() : 1;
    rows = vector.getNumElements() / lanes;
    element = vector.getElementType();
  }
  // Any other type is a pointer, or cannot be lowered.
  int64_t bits = lanes * (element.isIntOrIndexOrFloat() ? widthOf(element) : 64);
  int64_t bytes = llvm::PowerOf2Ceil(llvm::divideCeil(bits, 8));
  return rows * (lanes == 1 && bits > 128 ? llvm::alignTo(bits, 128) / 8 : bytes);
}

Value Calculator::index(int64_t number) { return arith::ConstantIndexOp::create(*this, number); }

Value Calculator::index(OpFoldResult number) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), number);
}

Value Calculator::constant(Value like, const APInt &number) {
  Type element = getElementTypeOrSelf(like);
  TypedAttr value = getIntegerAttr(element, number.sextOrTrunc(widthOf(element)));
  if (auto vector = dyn_cast<VectorType>(like.getType()))
    value = DenseElementsAttr::get(vector, Attribute(value));
  return arith::ConstantOp::create(*this, value);
}

Value Calculator::constant(Value like, int64_t number) {
  return constant(like, APInt(64, number, /*isSigned=*/true));
}

Value Calculator::truth(bool value) { return arith::ConstantOp::create(*this, getBoolAttr(value)); }

Value Calculator::convert(Value integer, Type type) {
  Type from = getElementTypeOrSelf(integer), to = getElementTypeOrSelf(type);
  if (from == to)
    return integer;
  if (from.isIndex() || to.isIndex()) {
    // Only between index and i64 does a cast survive MLIR's canonicalization in every case.
    Type plain = getI64Type();
    if (auto vector = dyn_cast<VectorType>(type))
      plain = vector.clone(plain);
    if (from.isIndex())
      return convert(createOrFold<arith::IndexCastOp>(plain, integer), type);
    return createOrFold<arith::IndexCastOp>(type, convert(integer, plain));
  }
  return widthOf(from) < widthOf(to) ? createOrFold<arith::ExtSIOp>(type, integer)
                                     : createOrFold<arith::TruncIOp>(type, integer);
}

Value Calculator::product(ValueRange factors) {
  auto limited = [&](Value number) {
    return createOrFold<arith::MinUIOp>(number, constant(number, maxBytes + 1));
  };
  Value result = index(1);
  for (Value factor : factors)
    result = convert(limited(multiply(wide(result), wide(limited(factor)))), getIndexType());
  return result;
}

Checker::Checker(Operation *op, Checks &checks) : Calculator(op), op(op), checks(checks) {
  // Such a region holds nothing but the updates of a parallel loop.
  if (Operation *parent = op->getParentOp();
      parent->getName().getStringRef() == "scf.forall.in_parallel")
    setInsertionPoint(parent);
}

void Checker::require(Value condition, Check check, ValueRange values) {
  if (matchPattern(condition, m_One()))
    return;
  if (auto vector = dyn_cast<VectorType>(condition.getType())) {
    auto flat = VectorType::get(vector.getNumElements(), getI1Type());
    condition = vector::ReductionOp::create(*this, vector::CombiningKind::AND,
                                            createOrFold<vector::ShapeCastOp>(flat, condition));
  }
  SmallVector<Value> operands = {condition, index(int64_t(checks.size()))};
  for (Value value : values)
    operands.push_back(convert(value, getIndexType()));
  operands.resize(4, Value(operands[1]));
  call(abi::require, operands, {});
  checks.push_back(std::move(check));
}

void Checker::require(Value condition, Check::Kind kind, const Twine &problem) {
  require(condition, {kind, {(problem + " in " + describe(op)).str()}});
}

Value Checker::rankOf(Value shaped) {
  return isa<TensorType>(shaped.getType()) ? createOrFold<tensor::RankOp>(shaped)
                                           : createOrFold<memref::RankOp>(shaped);
}

Value Checker::dimension(Value shaped, Value position) {
  return isa<TensorType>(shaped.getType()) ? createOrFold<tensor::DimOp>(shaped, position)
                                           : createOrFold<memref::DimOp>(shaped, position);
}

SmallVector<Value> Checker::shapeOf(Value ranked) {
  return llvm::map_to_vector(llvm::seq(cast<ShapedType>(ranked.getType()).getRank()),
                             [&](int64_t position) { return dimension(ranked, position); });
}

SmallVector<Value> Checker::stridesOf(Value rankedMemRef) {
  return llvm::map_to_vector(
      memref::ExtractStridedMetadataOp::create(*this, rankedMemRef).getConstifiedMixedStrides(),
      [&](OpFoldResult stride) { return index(stride); });
}

Value Checker::isEmpty(ValueRange sizes) {
  Value empty = truth(false);
  for (Value size : sizes)
    empty = either(empty, compare(Predicate::eq, size, 0));
  return empty;
}

Value Checker::baseOf(Value memref) {
  return memref::ExtractAlignedPointerAsIndexOp::create(*this, memref);
}

Value Checker::addressOf(Value ranked) {
  OpFoldResult offset =
      memref::ExtractStridedMetadataOp::create(*this, ranked).getConstifiedMixedOffset();
  return add(baseOf(ranked), multiply(index(offset), index(bytesOf(getElementTypeOrSelf(ranked)))));
}

std::pair<Value, Value> Checker::spanOf(Value memref) {
  if (isa<UnrankedMemRefType>(memref.getType()))
    return {ask(abi::firstByte, memref), ask(abi::endByte, memref)};
  SmallVector<Value> sizes = shapeOf(memref);
  Value zero = index(0), bytes = index(bytesOf(getElementTypeOrSelf(memref)));
  Value first = addressOf(memref), end = add(first, bytes);
  for (auto [size, stride] : llvm::zip(sizes, stridesOf(memref))) {
    Value reach = multiply(subtract(size, index(1)), multiply(stride, bytes));
    first = add(first, min(reach, zero));
    end = add(end, max(reach, zero));
  }
  Value empty = isEmpty(sizes);
  return {select(empty, zero, first), select(empty, zero, end)};
}

Value Checker::ask(StringRef function, ValueRange arguments) {
  SmallVector<Value> operands;
  for (Value argument : arguments) {
    auto type = dyn_cast<BaseMemRefType>(argument.getType());
    if (!type) {
      operands.push_back(argument);
      continue;
    }
    Value unranked = createOrFold<memref::CastOp>(
        UnrankedMemRefType::get(type.getElementType(), type.getMemorySpace()), argument);
    auto untyped = UnrealizedConversionCastOp::create(
        *this, UnrankedMemRefType::get(getI8Type(), Attribute()), unranked);
    llvm::append_values(operands, untyped.getResult(0), index(bytesOf(type.getElementType())));
  }
  return call(function, operands, getIndexType())->getResult(0);
}

Operation *Checker::call(StringRef function, ValueRange arguments, TypeRange results) {
  Block *module = op->getParentOfType<ModuleOp>().getBody();
  if (llvm::none_of(llvm::reverse(*module), [&](Operation &other) {
        auto declared = dyn_cast<func::FuncOp>(other);
        return declared && declared.getName() == function;
      })) {
    auto builder = OpBuilder::atBlockEnd(module);
    func::FuncOp::create(builder, getUnknownLoc(), function,
                         getFunctionType(arguments.getTypes(), results))
        .setPrivate();
  }
  return func::CallOp::create(*this, function, results, arguments);
}

} // namespace keel::jit
