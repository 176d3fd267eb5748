#include "Modular/Modular.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <functional>

using namespace mlir;
using namespace mlir::modular;

#include "Modular/ModularOpsDialect.cpp.inc"
#include "Modular/ModularOpsEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Modular/ModularOpsTypes.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Modular/ModularOpsAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "Modular/ModularOps.cpp.inc"

void ModularDialect::initialize() {
  addTypes<IntType>();
  addAttributes<ResidueAttr>();
  addOperations<AddOp, ConstantOp, LiftOp, MulOp, ReduceOp>();
}

Operation *ModularDialect::materializeConstant(OpBuilder &builder, Attribute value, Type,
                                               Location loc) {
  auto residue = dyn_cast<ResidueAttr>(value);
  return residue ? ConstantOp::create(builder, loc, residue) : nullptr;
}

LogicalResult IntType::verify(function_ref<InFlightDiagnostic()> emitError, uint32_t modulus) {
  if (modulus < 2)
    return emitError() << "the modulus must be at least 2";
  return success();
}

LogicalResult ResidueAttr::verify(function_ref<InFlightDiagnostic()> emitError, uint32_t value,
                                  IntType type) {
  if (value >= type.getModulus())
    return emitError() << value << " is not below the modulus " << type.getModulus();
  return success();
}

LogicalResult LiftOp::verify() {
  if (getRange() == Range::balanced && getInput().getType().getModulus() % 2 == 0)
    return emitOpError("needs an odd modulus for a balanced range");
  return success();
}

template <typename Combine, typename Adaptor>
static OpFoldResult foldBinary(Adaptor operands) {
  auto lhs = dyn_cast_if_present<ResidueAttr>(operands.getLhs());
  auto rhs = dyn_cast_if_present<ResidueAttr>(operands.getRhs());
  if (!lhs || !rhs)
    return {};
  IntType type = lhs.getType();
  uint32_t value = Combine()(lhs.getValue(), rhs.getValue()) % type.getModulus();
  return ResidueAttr::get(type.getContext(), value, type);
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }
OpFoldResult AddOp::fold(FoldAdaptor adaptor) { return foldBinary<std::plus<uint64_t>>(adaptor); }
OpFoldResult MulOp::fold(FoldAdaptor adaptor) {
  return foldBinary<std::multiplies<uint64_t>>(adaptor);
}
