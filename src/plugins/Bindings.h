// The native half of mlir.plugins.

#pragma once

#include "python/Errors.h"

namespace keel {

/// `root` is mlir._mlir_libs._mlir.
void bindPlugins(nb::module_ &root);

void bindKinds(nb::module_ &plugins);

} // namespace keel
