// Editing an op's attributes.

#pragma once

#include "ir/Handles.h"

namespace keel {

/// Sets an inherent or discardable attribute. Throws, leaving the op as it was, if the attribute is
/// from another context or is of a kind that the op cannot store under that name.
void setAttribute(const OpRef &op, llvm::StringRef name, mlir::Attribute attribute);
/// Returns whether the op had the attribute.
bool removeAttribute(const OpRef &op, llvm::StringRef name);

} // namespace keel
