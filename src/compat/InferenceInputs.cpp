#include "compat/InferenceInputs.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

static_assert(LLVM_VERSION_MAJOR == 22, "see whether TOSA's inferences check their axis by now");

namespace keel {

// TOSA's inferences write to element `axis` of a shape, and ODS does not bound it.
LogicalResult checkUnstatedInferenceInputs(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>("axis");
  if (!axis || op->getName().getDialectNamespace() != "tosa")
    return success();
  const APInt &value = axis.getValue();
  for (Type type : op->getOperandTypes()) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    // A reduction of a scalar has axis 0.
    bool isScalar = tensor && tensor.getRank() == 0 && value.isZero() &&
                    op->getName().getStringRef().starts_with("tosa.reduce");
    if (tensor && !isScalar && value.uge(tensor.getRank()))
      return emitError(op->getLoc()) << "axis " << axis << " is out of range for " << type;
  }
  return success();
}

} // namespace keel
