// MLIR's registry of passes and pipelines.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace keel {

/// Call before a pass is looked up by name. Importing the package does not pay for it.
void registerPassesOnce();

/// The names of all passes and pipelines.
llvm::ArrayRef<llvm::StringRef> passNames();

/// The names of the options of a pass or pipeline, sorted.
llvm::SmallVector<std::string> optionNames(llvm::StringRef pass);

} // namespace keel
