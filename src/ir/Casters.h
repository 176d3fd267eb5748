// Which Python class a type, attribute or affine expression comes back as.

#pragma once

#include "ir/Uniqued.h"

namespace keel {

/// Makes the values with `typeID` that `matches` accepts come back as `cls`. Affine
/// expressions have no TypeID, and use that of void.
template <IsUniqued Family>
void addDowncast(mlir::TypeID typeID, bool (*matches)(Family), PyTypeObject *cls);

/// The user's caster for values of `type`, or null. May import a module.
nb::handle valueCasterFor(mlir::Type type);

} // namespace keel
