// The attributes and types of a bytecode file.

#pragma once

#include "compat/bytecode/File.h"
#include "compat/bytecode/Read.h"

#include "mlir/IR/OpImplementation.h"

namespace keel::bytecode {

struct Entries {
  std::vector<mlir::Attribute> attributes;
  std::vector<mlir::Type> types;
};

/// Builds each with its dialect's decoder or MLIR's parser. An error is emitted or noted in `file`.
mlir::FailureOr<Entries> loadEntries(File &file,
                                     llvm::ArrayRef<mlir::AsmDialectResourceHandle> resources,
                                     mlir::Location location, const Limits &limits);

} // namespace keel::bytecode
