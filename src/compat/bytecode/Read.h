// Reads bytecode that may be damaged.
//
// MLIR 22's reader trusts its input: it allocates whatever a count asks for, writes where an index
// points, retries an attribute that contains itself for ever, and builds attributes and types
// without verifying them. So the tables and ops are checked before it sees them (File.h, Ops.h),
// and it is handed attributes and types ready-made, by the dialects' own decoders (Entries.h).

#pragma once

#include "mlir/IR/Block.h"
#include "mlir/IR/Location.h"

namespace keel::bytecode {

/// How deeply things may nest, since MLIR follows them by recursion.
struct Limits {
  unsigned regionDepth;
  /// Of attributes, types and locations.
  unsigned entryDepth;
  /// Judges an attribute or type that is stored as text.
  bool (*isTooDeep)(llvm::StringRef);
};

/// Appends the ops in `contents` to `block`, unverified, or emits an error at `location`.
mlir::LogicalResult read(llvm::StringRef contents, mlir::Block &block, mlir::Location location,
                         const Limits &limits);

/// The same for the resources, attributes and types alone.
mlir::LogicalResult readEntriesOnly(llvm::StringRef contents, mlir::Location location,
                                    const Limits &limits);

} // namespace keel::bytecode
