// Translations that go through LLVM IR.

#pragma once

#include "translate/LlvmModule.h"
#include "translate/Translation.h"

namespace keel {

/// Translates a copy of `module`, after `prepare` has changed that, and gives the result to `use`.
/// Both run inside a Boundary. Throws MLIRError(`failure`) with what LLVM reports meanwhile.
void withLlvmModule(const OpRef &module, llvm::StringRef failure,
                    llvm::function_ref<void(mlir::Operation *)> prepare,
                    llvm::function_ref<void(llvm::Module &, Blame)> use);

} // namespace keel
