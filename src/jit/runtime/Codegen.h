// From the LLVM dialect to an object file, for this process or for export.

#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace llvm {
class Module;
namespace orc {
class JITTargetMachineBuilder;
} // namespace orc
} // namespace llvm

namespace keel::jit {

struct ObjectCode {
  std::unique_ptr<llvm::MemoryBuffer> file;
  /// The largest stack frame of any function.
  uint64_t frameBytes = 0;
};

struct CodegenSteps {
  llvm::function_ref<void(llvm::Module &)> beforeOptimizing;
  llvm::function_ref<llvm::Error(llvm::Module &)> beforeEmitting;
};

/// The symbol of the PackedFunction for the user's function `name`.
std::string entrySymbol(llvm::StringRef name);

/// Of its functions, the object exports only an entry for each of `names`. Runs inside a Boundary.
/// Reasons that concern the ops of `module` are emitted as diagnostics.
llvm::Expected<ObjectCode> generateObject(mlir::ModuleOp module,
                                          llvm::ArrayRef<llvm::StringRef> names,
                                          llvm::orc::JITTargetMachineBuilder target,
                                          CodegenSteps steps);

/// LLVM would end the process, for instance over an instruction that the target lacks.
llvm::Error catchFatalErrors(llvm::function_ref<llvm::Error()> body);

} // namespace keel::jit
