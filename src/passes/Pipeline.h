// Pipelines given as text. Bad text throws ValueError, with the nearest name for a misspelt one.

#pragma once

#include "mlir/Pass/PassManager.h"

namespace keel {

/// Parses a pipeline with its anchor, such as "builtin.module(cse)".
mlir::OpPassManager parsePipeline(llvm::StringRef text);

/// Appends passes such as "cse,func.func(canonicalize)": all of them, or none.
void appendPipeline(mlir::OpPassManager &manager, llvm::StringRef text);

} // namespace keel
