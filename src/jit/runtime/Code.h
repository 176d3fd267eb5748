// From the LLVM dialect to machine code that a Call can run.

#pragma once

#include "jit/runtime/Abi.h"
#include "jit/runtime/Engine.h"

namespace keel::jit {

/// What the functions of one module share. It refers to no MLIR context.
struct Code {
  std::unique_ptr<Engine> engine;
  std::vector<Check> checks;
  std::vector<ExternalConstant> constants;
  /// How many threads a call may use. The code is the same for any number.
  unsigned threads = 1;
  /// One for each name given to generateCode().
  std::vector<PackedFunction> entries;
};

/// `names` are those of the functions to export, as the user gave them.
llvm::Expected<Code> generateCode(mlir::ModuleOp module, llvm::ArrayRef<llvm::StringRef> names,
                                  std::vector<Check> checks,
                                  std::vector<ExternalConstant> constants);

} // namespace keel::jit
