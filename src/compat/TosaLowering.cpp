#include "compat/Miscompiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace keel {
namespace {

constexpr StringLiteral screenMark = "keel.screen";

bool foldsWrongly(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (name == "tosa.cast")
    return getElementTypeOrSelf(op->getOperand(0)).isInteger(1) ||
           getElementTypeOrSelf(op->getResult(0)).isInteger(1);
  return llvm::is_contained({"tosa.add", "tosa.sub", "tosa.mul"}, name) &&
         isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
}

/// Puts a copy, which nothing folds through, between `op` and each operand that may be a constant.
void screenOperands(Operation *op) {
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands().take_front(2)) {
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || !type.hasStaticShape())
      continue;
    auto screen = bufferization::AllocTensorOp::create(builder, op->getLoc(), type, ValueRange(),
                                                       operand.get());
    screen->setAttr(screenMark, builder.getUnitAttr());
    operand.set(screen);
  }
}

} // namespace

bool lowerTosaExactly(Operation *root, function_ref<bool()> lower) {
  // The constants that an op is lowered to have its location, so each extremum gets one of its own.
  auto extremum = StringAttr::get(root->getContext(), "keel.extremum");
  root->walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    if (foldsWrongly(op))
      screenOperands(op);
    else if (llvm::is_contained(
                 {"tosa.reduce_max", "tosa.reduce_min", "tosa.max_pool2d", "tosa.argmax"}, name))
      op->setLoc(NameLoc::get(extremum, op->getLoc()));
  });
  if (!lower())
    return false;

  root->walk([&](Operation *op) {
    if (op->hasAttr(screenMark)) {
      op->replaceAllUsesWith(op->getOperands());
      return op->erase();
    }
    auto marked = dyn_cast<NameLoc>(op->getLoc());
    if (!marked || marked.getName() != extremum)
      return;
    op->setLoc(marked.getChildLoc());
    if (auto constant = dyn_cast<arith::ConstantFloatOp>(op);
        constant && constant.value().isLargest()) {
      APFloat largest = constant.value();
      if (APFloat::semanticsHasInf(largest.getSemantics()))
        constant.setValueAttr(FloatAttr::get(
            constant.getType(), APFloat::getInf(largest.getSemantics(), largest.isNegative())));
    }
  });
  return true;
}

} // namespace keel
