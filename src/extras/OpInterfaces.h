// The Python classes through which an op is asked what one of MLIR's interfaces knows.

#pragma once

#include "context/Boundary.h"
#include "ir/Handles.h"

namespace keel {

/// An op that implements `Interface`.
template <typename Interface>
struct InterfaceOf {
  OpRef op;

  int traverse(visitproc visit, void *arg) const { return op.traverse(visit, arg); }
};

/// Makes the class, which can be subclassed, with its constructor, `operation`, `opview` and
/// `is_implemented_by`.
template <typename Interface>
Class createInterfaceClass(nb::module_ &ir, const char *name, const char *doc) {
  using Bound = InterfaceOf<Interface>;
  using OpOrClass = Annotated<"mlir.ir._OperationBase | type[mlir.ir.OpView]">;
  auto isImplementedBy = [](const OpOrClass &given, DefaultContext context) {
    if (const OpRef *op = asOp(given.object))
      return llvm::isa<Interface>(op->get());
    nb::object text = nb::getattr(given.object, "OPERATION_NAME", nb::none());
    if (text.is_none())
      throwWrongType("object", "an op or an op class", given.object);
    return context->operationName(fromPython<llvm::StringRef>(text, "OPERATION_NAME", "a str"))
        .template hasInterface<Interface>();
  };
  return Class::create<Bound>(ir, name, {.doc = doc, .open = true})
      .method(
          "__init__",
          [name](Self<Bound> self, const OpRef &op, DefaultContext) {
            if (!llvm::isa<Interface>(op.get()))
              throwValueError("the operation does not implement {0}: it is {1}", name,
                              op->getName());
            self->op = op;
          },
          nb::arg("object"), contextArg())
      .property("operation", [](Self<Bound> self) { return self->op.get(), AsOperation{self->op}; })
      .property("opview", [](Self<Bound> self) { return self->op; })
      .staticMethod("is_implemented_by", isImplementedBy, nb::arg("object"), contextArg(),
                    "Whether an op, or the ops of a class, have this interface.");
}

} // namespace keel
