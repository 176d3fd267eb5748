// Parsing and printing whole ops.

#pragma once

#include "ir/Context.h"

#include "mlir/IR/OperationSupport.h"

namespace keel {

/// Parses and verifies MLIR text or bytecode. With `asModule`, anything but a single builtin.module
/// is wrapped in one. Throws MLIRError.
OpRef parseSource(Context &context, llvm::StringRef source, llvm::StringRef sourceName,
                  bool asModule);

/// The text of `op`; in generic form if it is invalid. Runs no Python code.
std::string printOp(const OpRef &op, mlir::OpPrintingFlags flags = {});

/// The bytecode of `op`, in the current version unless another is asked for.
std::string writeBytecode(const OpRef &op, std::optional<int64_t> version = std::nullopt);

} // namespace keel
