// The resources of a bytecode file.

#pragma once

#include "compat/bytecode/File.h"

#include "mlir/IR/OpImplementation.h"

namespace keel::bytecode {

/// Gives each resource to its dialect, and returns the handles in the file's order. MLIR's reader
/// would want the file to be as aligned in memory as its most aligned blob.
mlir::FailureOr<std::vector<mlir::AsmDialectResourceHandle>> loadResources(File &file,
                                                                           mlir::Location location);

} // namespace keel::bytecode
