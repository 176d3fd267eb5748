// The native half of mlir.dialects.ext, and the classes of mlir.ir that go with it.

#pragma once

#include "python/Errors.h"

namespace keel {

/// Makes `root.define`.
void bindDefine(nb::module_ &root, nb::module_ &ir);

namespace define {
void bindLoading(nb::module_ &module);
void bindDynamicClasses(nb::module_ &ir);
void bindTransformOps(nb::module_ &module);
void bindTraitClasses(nb::module_ &ir);
void bindInterfaceClasses(nb::module_ &ir);
} // namespace define

} // namespace keel
