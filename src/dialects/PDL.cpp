#include "dialects/Bindings.h"
#include "dialects/Support.h"

#include "mlir/Dialect/PDL/IR/PDLTypes.h"

namespace keel {

namespace pdl = mlir::pdl;

KEEL_PYTHON_NAME(pdl::AttributeType, "mlir._mlir_libs._mlir.pdl.AttributeType");
KEEL_PYTHON_NAME(pdl::OperationType, "mlir._mlir_libs._mlir.pdl.OperationType");
KEEL_PYTHON_NAME(pdl::RangeType, "mlir._mlir_libs._mlir.pdl.RangeType");
KEEL_PYTHON_NAME(pdl::TypeType, "mlir._mlir_libs._mlir.pdl.TypeType");
KEEL_PYTHON_NAME(pdl::ValueType, "mlir._mlir_libs._mlir.pdl.ValueType");

static pdl::RangeType getRange(mlir::Type element, DefaultContext given) {
  Context &context = given.orThatOf(element.getContext());
  context.own(element, "element_type");
  return buildDialectObject<pdl::RangeType>(
      context, [&](auto emitError) { return pdl::RangeType::getChecked(emitError, element); });
}

void bindPDL(nb::module_ &module) {
  PyTypeObject *base =
      createSubclass<pdl::PDLType>(module, "PDLType",
                                   {.doc = "Any type of the dialect.", .downcast = false})
          .pointer();
  createPlainType<pdl::AttributeType>(module, "AttributeType",
                                      {.doc = "A handle to an attribute.", .base = base});
  createPlainType<pdl::OperationType>(module, "OperationType",
                                      {.doc = "A handle to an op.", .base = base});
  createPlainType<pdl::TypeType>(module, "TypeType", {.doc = "A handle to a type.", .base = base});
  createPlainType<pdl::ValueType>(module, "ValueType",
                                  {.doc = "A handle to a value.", .base = base});
  createSubclass<pdl::RangeType>(module, "RangeType", {.doc = "A range of handles.", .base = base})
      .staticMethod("get", getRange, nb::arg("element_type"), contextArg())
      .property("element_type",
                [](pdl::RangeType self) -> mlir::Type { return self.getElementType(); });
}

} // namespace keel
