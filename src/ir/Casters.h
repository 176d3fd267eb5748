// Which Python class a type, attribute or affine expression comes back as.

#pragma once

#include "ir/Uniqued.h"

namespace keel {

/// Makes the values with `typeID` that `matches` accepts come back as `cls`. Affine
/// expressions have no TypeID, and use that of void.
template <IsUniqued Family>
void addDowncast(mlir::TypeID typeID, bool (*matches)(Family), PyTypeObject *cls);

/// `classOf` gives the class, or null, of values whose TypeID has none.
template <IsUniqued Family>
void setLastDowncast(PyTypeObject *(*classOf)(Family));

/// Records which values a class can be cast from.
template <IsUniqued Family>
void addMatcher(PyTypeObject *cls, bool (*matches)(Family));
/// That of `cls`, or of its nearest native base. Null for any value.
template <IsUniqued Family>
bool (*matcherOf(PyTypeObject *cls))(Family);

/// The user's caster for values of `type`, or null. May import a module.
nb::handle valueCasterFor(mlir::Type type);

} // namespace keel
