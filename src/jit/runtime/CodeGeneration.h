// From the LLVM dialect to functions that Python can call.

#pragma once

#include "jit/bindings/Function.h"
#include "jit/lowering/Lowering.h"

namespace keel::jit {

/// Consumes the checks and signatures of `lowered`. Needs no GIL.
llvm::Expected<std::vector<Function>> generateCode(Lowered &lowered);

} // namespace keel::jit
