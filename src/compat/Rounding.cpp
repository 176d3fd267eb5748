#include "compat/Miscompiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::RoundingMode;

namespace keel {
namespace {

/// Works on scalars, or on vectors of the shape of the result of `op`.
class Rounder : public ImplicitLocOpBuilder {
public:
  explicit Rounder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op),
        vector(dyn_cast<VectorType>(op->getResult(0).getType())) {}

  Value round(Value exact, Type element, RoundingMode mode) {
    Value nearest = toNearest(exact, element);
    Value inner = towardZero(exact, nearest), outer = awayFromZero(inner);
    Value inexact = compare(CmpFPredicate::ONE, exact, widen(nearest, exact));
    Value zero = arith::ConstantOp::create(*this, getZeroAttr(exact.getType()));
    auto outerIf = [&](Value condition, Value otherwise) -> Value {
      return arith::SelectOp::create(*this, arith::AndIOp::create(*this, inexact, condition), outer,
                                     otherwise);
    };
    switch (mode) {
    case RoundingMode::toward_zero:
      return inner;
    case RoundingMode::upward:
      return outerIf(compare(CmpFPredicate::OGT, exact, zero), inner);
    case RoundingMode::downward:
      return outerIf(compare(CmpFPredicate::OLT, exact, zero), inner);
    case RoundingMode::to_nearest_away:
      return outerIf(compare(CmpFPredicate::OEQ,
                             arith::SubFOp::create(*this, exact, widen(inner, exact)),
                             arith::SubFOp::create(*this, widen(outer, exact), exact)),
                     nearest);
    case RoundingMode::to_nearest_even:
      break;
    }
    return nearest;
  }

  /// A number that has been rounded to odd, with two bits to spare, rounds as the exact one does.
  Value toNearest(Value exact, Type element) {
    if (element.isBF16() && getElementTypeOrSelf(exact).getIntOrFloatBitWidth() > 32)
      exact = toOdd(exact, getF32Type());
    return arith::TruncFOp::create(*this, shaped(element), exact);
  }

  /// An f64, rounded to odd. `integer` has at most 64 bits.
  Value toOddDouble(Value integer, bool isSigned) {
    Type type = shaped(getF64Type());
    auto convert = [&](Value value) -> Value {
      if (isSigned)
        return arith::SIToFPOp::create(*this, type, value);
      return arith::UIToFPOp::create(*this, type, value);
    };
    Value plain = convert(integer);
    if (getElementTypeOrSelf(integer).getIntOrFloatBitWidth() <= 53)
      return plain;
    // Folds the eleven bits that may not fit into the one above them.
    Value low = number(integer, 0x7ff);
    Value sticky = arith::AddIOp::create(*this, arith::AndIOp::create(*this, integer, low), low);
    Value folded = arith::AndIOp::create(*this, arith::OrIOp::create(*this, integer, sticky),
                                         number(integer, ~0x7ff));
    Value large = compare(CmpFPredicate::OGE, math::AbsFOp::create(*this, plain),
                          splat(getF64FloatAttr(0x1p53)));
    return arith::SelectOp::create(*this, large, convert(folded), plain);
  }

  /// a * b + c as an f64, rounded to odd. The product of two narrow numbers is exact.
  Value toOddSum(math::FmaOp fma) {
    auto wide = [&](Value value) -> Value {
      return arith::ExtFOp::create(*this, shaped(getF64Type()), value);
    };
    auto minus = [&](Value a, Value b) -> Value { return arith::SubFOp::create(*this, a, b); };
    Value product = arith::MulFOp::create(*this, wide(fma.getA()), wide(fma.getB()));
    Value addend = wide(fma.getC()), sum = arith::AddFOp::create(*this, product, addend);
    // Knuth's two-sum.
    Value part = minus(sum, product);
    Value error =
        arith::AddFOp::create(*this, minus(product, minus(sum, part)), minus(addend, part));
    Value zero = splat(getF64FloatAttr(0));
    Value isOver = compare(CmpFPredicate::OLT, arith::MulFOp::create(*this, error, sum), zero);
    return setLastBit(step(sum, isOver, -1), compare(CmpFPredicate::ONE, error, zero));
  }

private:
  Value toOdd(Value exact, Type element) {
    Value nearest = arith::TruncFOp::create(*this, shaped(element), exact);
    return setLastBit(towardZero(exact, nearest),
                      compare(CmpFPredicate::ONE, exact, widen(nearest, exact)));
  }

  Value towardZero(Value exact, Value nearest) {
    return step(nearest,
                compare(CmpFPredicate::OGT, math::AbsFOp::create(*this, widen(nearest, exact)),
                        math::AbsFOp::create(*this, exact)),
                -1);
  }

  Value awayFromZero(Value value) { return step(value, splat(getBoolAttr(true)), 1); }

  /// Moves the magnitude of `value` by `units` in the last place, if `condition` holds.
  Value step(Value value, Value condition, int64_t units) {
    Value bits = bitsOf(value);
    return choose(condition, arith::AddIOp::create(*this, bits, number(bits, units)), value);
  }

  Value setLastBit(Value value, Value condition) {
    Value bits = bitsOf(value);
    return choose(condition, arith::OrIOp::create(*this, bits, number(bits, 1)), value);
  }

  Value choose(Value condition, Value bits, Value otherwise) {
    return arith::SelectOp::create(
        *this, condition, arith::BitcastOp::create(*this, otherwise.getType(), bits), otherwise);
  }

  Value bitsOf(Value value) {
    Type integer = getIntegerType(getElementTypeOrSelf(value).getIntOrFloatBitWidth());
    return arith::BitcastOp::create(*this, shaped(integer), value);
  }

  Value widen(Value value, Value like) {
    return arith::ExtFOp::create(*this, like.getType(), value);
  }
  Value compare(CmpFPredicate predicate, Value a, Value b) {
    return arith::CmpFOp::create(*this, predicate, a, b);
  }
  Value number(Value like, int64_t value) {
    Type type = getElementTypeOrSelf(like);
    return splat(
        getIntegerAttr(type, APInt(type.getIntOrFloatBitWidth(), value, /*isSigned=*/true)));
  }
  Value splat(TypedAttr value) {
    if (vector)
      value = DenseElementsAttr::get(vector.clone(value.getType()), Attribute(value));
    return arith::ConstantOp::create(*this, value);
  }
  Type shaped(Type element) { return vector ? vector.clone(element) : element; }

  VectorType vector;
};

/// Null if `op` is right as it is.
Value spellOut(Operation *op) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  Value source = op->getOperand(0);
  Rounder rounder(op);
  if (auto truncation = dyn_cast<arith::TruncFOp>(op)) {
    RoundingMode mode = truncation.getRoundingmode().value_or(RoundingMode::to_nearest_even);
    return mode == RoundingMode::to_nearest_even ? rounder.toNearest(source, element)
                                                 : rounder.round(source, element, mode);
  }
  if (auto fma = dyn_cast<math::FmaOp>(op))
    return element.isBF16() || element.isF16() ? rounder.toNearest(rounder.toOddSum(fma), element)
                                               : nullptr;
  unsigned bits = getElementTypeOrSelf(source).getIntOrFloatBitWidth();
  if (!element.isBF16() || bits <= 24 || bits > 64)
    return nullptr;
  return rounder.toNearest(rounder.toOddDouble(source, isa<arith::SIToFPOp>(op)), element);
}

} // namespace

void roundOnce(Operation *root) {
  root->walk([](Operation *op) {
    if (!isa<arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp, math::FmaOp>(op))
      return;
    if (Value rounded = spellOut(op)) {
      op->getResult(0).replaceAllUsesWith(rounded);
      op->erase();
    }
  });
}

} // namespace keel
