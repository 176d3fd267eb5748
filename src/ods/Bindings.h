// The parts of the native module that this folder binds.

#pragma once

#include "python/Errors.h"

namespace keel {

/// Makes `root.ods`, and adds OpView's generic builders and the inference interfaces to `ir`.
void bindOds(nb::module_ &root, nb::module_ &ir);

namespace ods {
void bindGenericBuilders();
void bindInterfaces(nb::module_ &ir);
} // namespace ods

} // namespace keel
