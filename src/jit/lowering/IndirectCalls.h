#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Bufferizing a call takes knowing its callee. So a function on tensors that is used as a value
/// becomes a number, and a call of it a choice among direct calls.
void resolveIndirectCalls(mlir::ModuleOp module);

} // namespace keel::jit
