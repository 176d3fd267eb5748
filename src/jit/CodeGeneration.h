// From the LLVM dialect to functions that Python can call.

#pragma once

#include "jit/Function.h"
#include "jit/Lowering.h"

namespace keel::jit {

/// Consumes the checks and signatures of `lowered`. Needs no GIL.
llvm::Expected<std::vector<Function>> generateCode(Lowered &lowered);

} // namespace keel::jit
