// The types of the transform dialect's handles and parameters.

#include "dialects/Bindings.h"
#include "dialects/Support.h"

#include "mlir/Dialect/Transform/IR/TransformTypes.h"

using namespace mlir::transform;
using namespace nanobind::literals;

namespace keel {

KEEL_PYTHON_NAME(AnyOpType, "mlir._mlir_libs._mlir.transform.AnyOpType");
KEEL_PYTHON_NAME(AnyParamType, "mlir._mlir_libs._mlir.transform.AnyParamType");
KEEL_PYTHON_NAME(AnyValueType, "mlir._mlir_libs._mlir.transform.AnyValueType");
KEEL_PYTHON_NAME(OperationType, "mlir._mlir_libs._mlir.transform.OperationType");
KEEL_PYTHON_NAME(ParamType, "mlir._mlir_libs._mlir.transform.ParamType");

void bindTransform(nb::module_ &module) {
  createPlainType<AnyOpType>(module, "AnyOpType", {.doc = "A handle to ops of any kind."});
  createPlainType<AnyParamType>(module, "AnyParamType", {.doc = "A parameter of any attributes."});
  createPlainType<AnyValueType>(module, "AnyValueType", {.doc = "A handle to values."});

  createSubclass<OperationType>(module, "OperationType", {.doc = "A handle to ops of one name."})
      .staticMethod(
          "get",
          [](llvm::StringRef name, DefaultContext context) {
            return OperationType::get(contextFor<OperationType>(*context), name);
          },
          "operation_name"_a, contextArg())
      .property("operation_name", [](OperationType self) { return self.getOperationName(); });

  createSubclass<ParamType>(module, "ParamType",
                            {.doc = "A parameter that holds integers of one type."})
      .staticMethod(
          "get",
          [](mlir::Type type, DefaultContext given) {
            Context &context = given.orThatOf(type.getContext());
            context.own(type, "type");
            return buildDialectObject<ParamType>(context, [&](auto emitError) {
              return ParamType::getChecked(emitError, context.get(), type);
            });
          },
          "type"_a, contextArg())
      .property("type", [](ParamType self) { return self.getType(); });
}

} // namespace keel
