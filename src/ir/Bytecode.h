// Reading and writing MLIR's bytecode.

#pragma once

#include "context/Boundary.h"

namespace keel {

bool isBytecode(llvm::StringRef source);

/// Reads the top-level ops into `block`, without verifying them. On failure `call` has the reason.
bool readBytecode(Boundary &call, llvm::StringRef bytecode, llvm::StringRef sourceName,
                  mlir::Block &block);

/// Whether its attributes and types can be read. MLIR writes some that cannot.
bool hasReadableEntries(Boundary &call, llvm::StringRef bytecode);

/// The bytecode of `op`, in the current version unless another is asked for.
std::string writeBytecode(const OpRef &op, std::optional<int64_t> version = std::nullopt);

} // namespace keel
