// What the bindings of single dialects share.

#pragma once

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "ir/Uniqued.h"

namespace keel {

/// MLIR's context, ready to make the type or attribute T.
template <typename T>
mlir::MLIRContext *contextFor(Context &context) {
  using Abstract = std::conditional_t<std::is_base_of_v<mlir::Type, T>, mlir::AbstractType,
                                      mlir::AbstractAttribute>;
  context.loadDialectOf(T::name);
  if (!Abstract::lookup(T::name, context.get()))
    throwValueError("this context does not have the dialect of {0}", T::name);
  return context.get();
}

/// Returns `composite` unless it nests too deeply.
template <typename T>
T withinNestingLimit(T composite) {
  checkNesting(composite);
  return composite;
}

/// Calls `build(emitError)`, which calls T::getChecked(), once T's dialect is loaded.
template <typename T, typename Build>
T buildDialectObject(Context &context, Build &&build) {
  contextFor<T>(context);
  llvm::StringRef failure = std::is_base_of_v<mlir::Type, T> ? "Invalid type" : "Invalid attribute";
  return withinNestingLimit<T>(buildChecked(context, failure, std::forward<Build>(build)));
}

/// Creates the class of a type that has no parameters.
template <typename T>
void createPlainType(nb::handle scope, const char *name, const SubclassOptions &options) {
  createSubclass<T>(scope, name, options)
      .staticMethod(
          "get", [](DefaultContext context) { return T::get(contextFor<T>(*context)); },
          contextArg());
}

/// The case of an ODS enum that `symbolize` finds for `number`.
template <typename Enum>
Enum enumCase(std::optional<Enum> (*symbolize)(uint32_t), uint32_t number,
              llvm::StringRef argument) {
  std::optional<Enum> found = symbolize(number);
  if (!found)
    throwValueError("{0} has no case {1}", argument, number);
  return *found;
}

/// Runs `body` across a Boundary. If it fails, throws `errorType` with the errors it emitted.
template <typename Body>
void runOrThrow(Context &context, PyObject *errorType, llvm::StringRef failure, Body &&body) {
  Boundary call(context);
  if (!call.run(body))
    call.failAs(errorType, failure);
  call.finish();
}

} // namespace keel
