// Which op of the user's an op was made from, so that errors can name that one.

#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// Adds each op's name to its location, which rewrites hand on. Locations print as before.
void recordOrigins(mlir::ModuleOp module);

/// The name of the user's op. For LLVM-dialect code, and for what a rewrite made from nothing, that
/// of `op` itself.
llvm::StringRef originOf(mlir::Operation *op);

/// The location of the user's op.
mlir::Location placeOf(mlir::Operation *op);

/// "linalg.matmul at model.py:12"
std::string describe(mlir::Operation *op);

/// Like emitOpError, but about the user's op.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

/// While it lives, an error that MLIR reports about an op of ours is put in terms of the user's.
class UsersOpsInErrors {
public:
  explicit UsersOpsInErrors(mlir::MLIRContext *context);

private:
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace keel::jit
