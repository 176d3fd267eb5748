#include "compat/InferenceInputs.h"

#include "mlir/Dialect/Ptr/IR/PtrTypes.h"
#include "mlir/Dialect/WasmSSA/IR/WasmSSA.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

static_assert(LLVM_VERSION_MAJOR == 22, "see whether TOSA's inferences check their axis by now");

namespace keel {

/// TOSA's inferences write to element `axis` of a shape, and ODS does not bound it.
static LogicalResult checkAxis(Operation *op) {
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

/// These wrap a type in another, without the check that parsing the result would make.
static LogicalResult checkWrappedType(Operation *op) {
  StringRef name = op->getName().getStringRef();
  auto refuse = [&] { return emitError(op->getLoc()) << name << ": "; };
  if (name == "ptr.get_metadata" && op->getNumOperands() == 1) {
    Type type = op->getOperand(0).getType();
    if (auto pointer = dyn_cast<PtrLikeTypeInterface>(type))
      return ptr::PtrMetadataType::verifyInvariants(refuse, pointer);
    return refuse() << type << " is not like a pointer";
  }
  if (auto type = name == "wasmssa.local" ? op->getAttrOfType<TypeAttr>("type") : nullptr)
    return wasmssa::LocalRefType::verifyInvariants(refuse, type.getValue());
  return success();
}

LogicalResult checkUnstatedInferenceInputs(Operation *op) {
  return success(succeeded(checkAxis(op)) && succeeded(checkWrappedType(op)));
}

} // namespace keel
