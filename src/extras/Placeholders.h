// What a pickle stores in place of the parts of IR that bytecode cannot carry faithfully.
//
// Distinct attributes and resources have an identity, which several objects of a pickle may share.
// They are pickled once, on their own, and each use becomes a number. A named LLVM struct may meet
// another of its name in the context that it is loaded into, so it travels without taking the name.
// docs/viewing-and-sharing.md has the placeholders' forms, which are part of the stored format.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

struct PickleNeeds {
  bool placeholders = false;
  bool unregisteredDialects = false;
};
PickleNeeds findPickleNeeds(mlir::Operation *root);

/// Returns the shared parts by their numbers: distinct attributes, and an attribute for each
/// resource that is the same for all of its uses.
std::vector<mlir::Attribute> insertPlaceholders(mlir::Operation *root);

/// The reverse. Emits an error if a placeholder is malformed or does not fit its part.
mlir::LogicalResult fillPlaceholders(mlir::Operation *root, llvm::ArrayRef<mlir::Attribute> parts);

/// The type of the attribute that stands for a resource.
mlir::ShapedType resourcePartType(mlir::MLIRContext *context, mlir::Attribute encoding = {});

} // namespace keel
