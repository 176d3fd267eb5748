#include "jit/lowering/math/Expansion.h"

#include "jit/lowering/Collect.h"
#include "jit/lowering/math/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace keel::jit {
namespace {

using arith::FastMathFlags;
using Formula = std::function<Lanes(ArrayRef<Lanes>)>;

Formula of(Lanes (*function)(Lanes)) {
  return [=](ArrayRef<Lanes> operands) { return function(operands[0]); };
}

Formula of(Lanes (*function)(Lanes, Lanes)) {
  return [=](ArrayRef<Lanes> operands) { return function(operands[0], operands[1]); };
}

/// The formula for one result of `op` on f32, or null.
Formula generalFormula(OpResult result) {
  using namespace formulas;
  Operation *op = result.getOwner();
  if (isa<arith::RemFOp>(op))
    return of(fmod);
  if (!isa_and_present<math::MathDialect>(op->getDialect()))
    return nullptr;
  return llvm::StringSwitch<Formula>(op->getName().stripDialect())
      .Case("acos", of(acos))
      .Case("acosh", of(acosh))
      .Case("asin", of(asin))
      .Case("asinh", of(asinh))
      .Case("atan", of(atan))
      .Case("atan2", of(atan2))
      .Case("atanh", of(atanh))
      .Case("cbrt", of(cbrt))
      .Case("cos", of(cos))
      .Case("cosh", of(cosh))
      .Case("erf", of(erf))
      .Case("erfc", of(erfc))
      .Case("exp", of(exp))
      .Case("exp2", of(exp2))
      .Case("expm1", of(expm1))
      .Case("fpowi", of(powi))
      .Case("log", of(log))
      .Case("log10", of(log10))
      .Case("log1p", of(log1p))
      .Case("log2", of(log2))
      .Case("powf", of(pow))
      .Case("rsqrt", of(rsqrt))
      .Case("sin", of(sin))
      .Case("sincos", result.getResultNumber() == 0 ? of(sin) : of(cos))
      .Case("sinh", of(sinh))
      .Case("tan", of(tan))
      .Case("tanh", of(tanh))
      .Default(nullptr);
}

bool hasGeneralFormula(Operation *op) {
  if (op->getNumResults() == 0)
    return false;
  Type element = getElementTypeOrSelf(op->getResult(0));
  return isa<Float32Type, Float16Type, BFloat16Type>(element) && generalFormula(op->getResult(0));
}

FastMathFlags flagsOf(Operation *op) {
  auto flags = cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return flags ? flags.getValue() : FastMathFlags::none;
}

/// Other scalars keep the C library's results. It has no integer powers.
bool takesGeneralFormula(Operation *op) {
  // The body of an atomic update must stay one block.
  return hasGeneralFormula(op) &&
         (isa<math::FPowIOp>(op) || (!op->getParentOfType<memref::GenericAtomicRMWOp>() &&
                                     (isa<VectorType>(op->getResultTypes().front()) ||
                                      bitEnumContainsAll(flagsOf(op), FastMathFlags::afn))));
}

std::optional<double> constantExponent(Operation *op) {
  APInt integer;
  APFloat real(0.0);
  if (isa<math::FPowIOp>(op) && matchPattern(op->getOperand(1), m_ConstantInt(&integer)))
    return integer.trySExtValue();
  if (isa<math::PowFOp>(op) && matchPattern(op->getOperand(1), m_ConstantFloat(&real)))
    return real.convertToDouble();
  return std::nullopt;
}

/// The formula for `result` on its own types, or null.
Formula formulaFor(OpResult result) {
  Operation *op = result.getOwner();
  Type element = getElementTypeOrSelf(result);
  if (takesGeneralFormula(op))
    return [=](ArrayRef<Lanes> operands) {
      auto widened = llvm::map_to_vector(operands, [](Lanes operand) {
        return getElementTypeOrSelf(operand.get()).isInteger() ? operand : operand.toFloat(32);
      });
      std::optional<Lanes> shorter;
      if (std::optional<double> exponent = constantExponent(op))
        shorter = formulas::powByConstant(widened.front(), *exponent);
      return (shorter ? *shorter : generalFormula(result)(widened)).to(element);
    };
  APInt exponent;
  if (isa<math::FPowIOp, math::IPowIOp>(op) && (element.isF64() || element.isInteger()) &&
      matchPattern(op->getOperand(1), m_ConstantInt(&exponent)) && !exponent.isNegative() &&
      exponent.isIntN(64))
    return [n = exponent.getZExtValue()](ArrayRef<Lanes> operands) {
      return formulas::multiplyOut(operands.front(), n);
    };
  return nullptr;
}

/// LLVM has no `index`, and its vectors have one dimension.
Value apply(ImplicitLocOpBuilder &builder, const Formula &formula, ValueRange operands) {
  auto applyAt = [&](std::optional<ArrayRef<int64_t>> row) {
    auto lanesOf = [&](Value operand) {
      if (row)
        operand = vector::ExtractOp::create(builder, operand, *row);
      if (getElementTypeOrSelf(operand).isIndex()) {
        auto vector = dyn_cast<VectorType>(operand.getType());
        Type integer = builder.getI64Type();
        operand =
            arith::IndexCastOp::create(builder, vector ? vector.clone(integer) : integer, operand);
      }
      return Lanes(builder, operand);
    };
    return formula(llvm::map_to_vector(operands, lanesOf)).get();
  };
  Value result = operands.front();
  auto type = dyn_cast<VectorType>(result.getType());
  if (!type || type.getRank() == 1)
    return applyAt(std::nullopt);
  if (type.getRank() == 0)
    return vector::BroadcastOp::create(builder, type, applyAt(ArrayRef<int64_t>()));
  ArrayRef<int64_t> rows = type.getShape().drop_back();
  for (SmallVector<int64_t> row : StaticTileOffsetRange(rows, SmallVector<int64_t>(rows.size(), 1)))
    result = vector::InsertOp::create(builder, applyAt(row), result, row);
  return result;
}

} // namespace

void markElementwiseMath(ModuleOp module) {
  for (Operation *op : collect(module))
    if (hasGeneralFormula(op) && op->getParentOfType<linalg::LinalgOp>())
      op->setAttr(
          cast<arith::ArithFastMathInterface>(op).getFastMathAttrName(),
          arith::FastMathFlagsAttr::get(op->getContext(), flagsOf(op) | FastMathFlags::afn));
}

void expandMath(ModuleOp module) {
  for (Operation *op : collect(module)) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    SmallVector<Value> results;
    for (OpResult result : op->getResults())
      if (Formula formula = formulaFor(result))
        results.push_back(apply(builder, formula, op->getOperands()));
    if (!results.empty()) {
      op->replaceAllUsesWith(results);
      op->erase();
    }
  }
}

} // namespace keel::jit
