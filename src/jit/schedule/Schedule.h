// The default schedule on buffers: linalg ops become calls of kernels.

#pragma once

#include "jit/lowering/Constants.h"

namespace keel::jit {

/// Leaves alone the ops whose bodies have side effects or whose indices are not linear.
void scheduleBuffers(mlir::ModuleOp module, Constants &constants);

} // namespace keel::jit
