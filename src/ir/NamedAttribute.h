// ir.NamedAttribute.

#pragma once

#include "ir/Uniqued.h"

namespace keel {

using NamedAttributeObject = Annotated<"mlir.ir.NamedAttribute">;

NamedAttributeObject wrapNamed(llvm::StringRef name, mlir::Attribute attribute);

} // namespace keel
