// The function that a C program calls.

#pragma once

#include "jit/export/Interface.h"
#include "jit/runtime/Abi.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace keel::jit {

/// It hands its arguments to the runtime, which `module` must hold, with tables that describe the
/// function. `features` are those that the processor needs, each between commas.
llvm::Function *addCEntry(llvm::Module &module, const CInterface &interface,
                          const Signature &signature, llvm::ArrayRef<Check> checks,
                          llvm::StringRef features);

} // namespace keel::jit
