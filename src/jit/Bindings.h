// The native halves of mlir.execution_engine and mlir.jit.

#pragma once

#include "python/Errors.h"

namespace keel {

void bindExecutionEngine(nb::module_ &root);
void bindJit(nb::module_ &root);

} // namespace keel
