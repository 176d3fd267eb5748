// What all translations share.

#pragma once

#include "context/Boundary.h"
#include "ir/Handles.h"

namespace keel {

/// Runs `body` without the GIL. If it fails, what it wrote to llvm::errs() and any fatal error
/// become errors of `call` at `location`, and MLIRError(`failure`) is thrown.
void runTranslation(Boundary &call, mlir::Location location, llvm::StringRef failure,
                    llvm::function_ref<bool()> body);

/// Verifies `op`, and translates it as runTranslation() does.
void exportOp(const OpRef &op, llvm::StringRef failure,
              llvm::function_ref<bool(mlir::Operation *)> body);

/// Translates as runTranslation() does, and checks the module that `body` makes as a parsed one is.
ModuleRef importModule(Context &context, llvm::StringRef failure,
                       llvm::function_ref<mlir::OwningOpRef<mlir::ModuleOp>()> body);

/// Throws ValueError if the context has no such dialect.
void loadDialect(Context &context, llvm::StringRef name);

/// The one op named `name` directly inside the builtin.module `op`, or `op` if there is none.
/// Throws ValueError if there are several.
OpRef innerModule(const OpRef &op, llvm::StringRef name);

inline nb::bytes bytesOf(llvm::StringRef data) { return nb::bytes(data.data(), data.size()); }

} // namespace keel
