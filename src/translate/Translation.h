// What all translations share.

#pragma once

#include "context/Boundary.h"
#include "ir/Handles.h"

namespace keel {

/// Verifies `op`, and calls `body` on it without the GIL. If that fails, what it wrote to
/// llvm::errs() and any fatal error become errors, and MLIRError(`failure`) is thrown. They are at
/// the location that `body` has last left in its second argument, which starts as that of `op`.
void exportOp(const OpRef &op, llvm::StringRef failure,
              llvm::function_ref<bool(mlir::Operation *, mlir::Location &)> body);

/// Calls `body` likewise, and checks the module that it makes as a parsed one is checked.
ModuleRef importModule(Context &context, llvm::StringRef failure,
                       llvm::function_ref<mlir::OwningOpRef<mlir::ModuleOp>()> body);

/// Throws ValueError if the context has no such dialect.
void loadDialect(Context &context, llvm::StringRef name);

/// The one op named `name` directly inside the builtin.module `op`, or `op` if there is none.
/// Throws ValueError if there are several.
OpRef innerModule(const OpRef &op, llvm::StringRef name);

} // namespace keel
