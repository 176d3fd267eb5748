// What the `attach` methods of traits and interfaces share.

#pragma once

#include "define/Hooks.h"
#include "define/Traits.h"

namespace keel::define {

using OpNameArgument = Annotated<"str | type">;

/// The registered op that a name or a class means. Throws if there is none.
mlir::OperationName registeredOp(const OpNameArgument &given, Context &context);

/// How Python implements one interface.
struct InterfaceModel {
  /// The class of the interface.
  nb::handle base;
  const Trait &trait;
  nb::handle Hooks::*hook;
  /// The static method that it must have.
  const char *method;
};

/// Adds the classmethod `attach` to the class of an interface.
void addAttach(InterfaceModel model);

} // namespace keel::define
