// Machine code that a Call can run.

#pragma once

#include "jit/runtime/Abi.h"
#include "jit/runtime/Codegen.h"
#include "jit/runtime/Engine.h"
#include "jit/runtime/Imports.h"
#include "jit/runtime/LoadedObject.h"

namespace keel::jit {

/// What the functions of one module share. It refers to no MLIR context, and holds no address.
struct Code {
  ObjectCode object;
  std::vector<Check> checks;
  std::vector<ExternalConstant> constants;
  /// The external symbols that the user's Imports supplied, which nothing else may stand in for.
  std::vector<std::string> supplied;
  /// The others, about which LLVM may have assumed what it knows of the C library.
  std::vector<std::string> fromProcess;
};

/// Whether the runtime has a function of that name, which a user cannot replace.
bool isRuntimeSymbol(llvm::StringRef symbol);

/// Fills in the object and the external symbols of `code`, for this processor. `names` are those of
/// the functions to export, as the user gave them.
llvm::Error generateCode(mlir::ModuleOp module, llvm::ArrayRef<llvm::StringRef> names,
                         const Imports &imports, Code &code);

/// The result must not outlive `code`. It has an entrySymbol() for each of the names.
llvm::Expected<std::unique_ptr<LoadedObject>> link(const Code &code, const Imports &imports);

} // namespace keel::jit
