// MLIR's registry of passes and pipelines.

#pragma once

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace keel {

/// Call before a pass is looked up by name. Importing the package does not pay for it.
void registerPassesOnce();

/// The names of all passes and pipelines, sorted.
llvm::SmallVector<llvm::StringRef> passNames();

/// The pass or pipeline that `name` stands for in pipeline text, or null.
const mlir::PassRegistryEntry *findPass(llvm::StringRef name);

struct PassOption {
  std::string name;
  std::string description;
  /// As in pipeline text; empty for a list.
  std::string defaultValue;
  /// Empty unless it is an enumeration.
  std::vector<std::string> choices;
};

/// The options of a pass or pipeline, sorted by name.
std::vector<PassOption> optionsOf(llvm::StringRef pass);

} // namespace keel
