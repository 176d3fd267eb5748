// From MLIR to an llvm::Module, for translations and for the JIT. Nothing here touches Python.

#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/TargetParser/Triple.h"

namespace llvm {
class DiagnosticInfo;
class LLVMContext;
class Module;
} // namespace llvm

namespace keel {

/// Call before a target is looked up. Importing the package does not pay for it.
void initializeTargetsOnce();

/// The llvm.target_triple of `module`, or nothing.
llvm::StringRef declaredTriple(mlir::Operation *module);

/// Appends `diagnostic` to `errors` if it is one. Without a handler that does so, LLVM exits on an
/// error such as bad inline assembly.
void noteIfError(const llvm::DiagnosticInfo &diagnostic, std::string &errors);

/// Takes the name of the function that errors are about from now on, or "" for the module.
using Blame = llvm::function_ref<void(llvm::StringRef)>;

/// Translates `module`, which is changed on the way, and verifies the result. If that gives null,
/// the reasons are diagnostics or have been appended to `errors`.
std::unique_ptr<llvm::Module> translateAndVerify(mlir::Operation *module,
                                                 llvm::LLVMContext &context, std::string &errors,
                                                 Blame blame = nullptr);

} // namespace keel
