// The default schedule on buffers: linalg ops become calls of kernels.

#pragma once

#include "jit/lowering/Constants.h"
#include "jit/schedule/Target.h"

namespace keel::jit {

/// Leaves alone the ops whose bodies have side effects or whose indices are not linear.
void scheduleBuffers(mlir::ModuleOp module, Constants &constants, const Target &target);

} // namespace keel::jit
