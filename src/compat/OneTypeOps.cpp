// The verifiers of two traits that most arithmetic has take each type apart, even where an op has
// only one, which agrees with itself. The linker sends their calls here.

#include "mlir/IR/Operation.h"

using namespace mlir;

#define KEEL_ELEMENTWISE "_ZN4mlir7OpTrait4impl17verifyElementwiseEPNS_9OperationE"
#define KEEL_SAME_TYPE "_ZN4mlir7OpTrait4impl31verifySameOperandsAndResultTypeEPNS_9OperationE"

namespace keel {

/// Whether `op` has one result, and operands that are all of its type.
static bool hasOneType(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0)
    return false;
  Type type = op->getResult(0).getType();
  return llvm::all_of(op->getOpOperands(),
                      [&](OpOperand &operand) { return operand.get().getType() == type; });
}

LogicalResult verifyAnyElementwise(Operation *op) asm("__real_" KEEL_ELEMENTWISE);
LogicalResult verifyElementwise(Operation *op) asm("__wrap_" KEEL_ELEMENTWISE);

LogicalResult verifyElementwise(Operation *op) {
  return hasOneType(op) ? success() : verifyAnyElementwise(op);
}

LogicalResult verifyAnySameType(Operation *op) asm("__real_" KEEL_SAME_TYPE);
LogicalResult verifySameType(Operation *op) asm("__wrap_" KEEL_SAME_TYPE);

LogicalResult verifySameType(Operation *op) {
  return hasOneType(op) ? success() : verifyAnySameType(op);
}

} // namespace keel
