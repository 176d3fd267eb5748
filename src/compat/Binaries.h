// What LLVM's reader of bitcode and MLIR's reader of SPIR-V take on trust.

#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"

namespace keel {

/// Refuses bitcode on which LLVM would fill gigabytes, or write to what is not its own. Anything
/// but bitcode passes.
llvm::Error checkBitcode(llvm::StringRef bitcode);

/// Emits an error if an op in `root` lacks a type, operand or successor, or has a constant of the
/// wrong size, as those from damaged SPIR-V do. Even the verifier would read past such things.
mlir::LogicalResult checkDeserialized(mlir::Operation *root);

} // namespace keel
