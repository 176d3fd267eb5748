// Most errors of LLVM's back ends do not say which function they are about.

#pragma once

#include "translate/LlvmModule.h"

#include "llvm/IR/LegacyPassManager.h"

namespace keel {

/// Runs the passes of a back end, and tells `blame` of each function that they turn to.
void runAndBlame(llvm::legacy::PassManager &passes, llvm::Module &module, Blame blame);

} // namespace keel
