#include "compat/Miscompiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace keel {
namespace {

Value zeroLike(ImplicitLocOpBuilder &b, Value value) {
  return arith::ConstantOp::create(b, b.getZeroAttr(value.getType()));
}

Value power(ImplicitLocOpBuilder &b, math::FPowIOp op) {
  Value exponent = op.getRhs(),
        one = arith::ConstantOp::create(b, b.getOneAttr(exponent.getType()));
  Value half =
      arith::MinSIOp::create(b, arith::ShRSIOp::create(b, exponent, one), zeroLike(b, exponent));
  auto raise = [&](Value to) {
    return math::FPowIOp::create(b, op.getLhs(), to, op.getFastmath());
  };
  return arith::MulFOp::create(b, raise(half), raise(arith::SubIOp::create(b, exponent, half)));
}

/// With sinh and cosh, where MLIR takes a difference of exponentials.
Value sineOrCosine(ImplicitLocOpBuilder &b, Operation *op) {
  Value z = op->getOperand(0), x = complex::ReOp::create(b, z), y = complex::ImOp::create(b, z);
  Value first = math::SinOp::create(b, x), second = math::CosOp::create(b, x);
  if (isa<complex::CosOp>(op))
    second = arith::NegFOp::create(b, std::exchange(first, second));
  // On the imaginary axis one part is zero, however large the other is.
  auto scale = [&](Value circular, Value hyperbolic) {
    Value isZero = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, circular, zeroLike(b, x));
    Value one = arith::ConstantOp::create(b, b.getOneAttr(x.getType()));
    Value sign = math::CopySignOp::create(b, one, hyperbolic);
    return arith::MulFOp::create(b, circular, arith::SelectOp::create(b, isZero, sign, hyperbolic));
  };
  return complex::CreateOp::create(b, z.getType(), scale(first, math::CoshOp::create(b, y)),
                                   scale(second, math::SinhOp::create(b, y)));
}

} // namespace

void correctFormulas(Operation *root) {
  root->walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value replacement =
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case([&](math::ClampFOp clamp) {
              return arith::MaximumFOp::create(
                  b, arith::MinimumFOp::create(b, clamp.getValue(), clamp.getMax()),
                  clamp.getMin());
            })
            .Case([&](index::CeilDivSOp divide) {
              return arith::CeilDivSIOp::create(b, divide.getLhs(), divide.getRhs());
            })
            .Case<complex::SinOp, complex::CosOp>([&](auto) { return sineOrCosine(b, op); })
            .Default(Value());
    if (replacement) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    }
  });
}

void splitNegativePowers(Operation *root) {
  root->walk([](math::FPowIOp op) {
    if (getElementTypeOrSelf(op.getRhs()).isInteger(1))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(power(b, op));
    op.erase();
  });
}

} // namespace keel
