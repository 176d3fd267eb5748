// Making an op of any kind from its parts, and editing its attributes.

#pragma once

#include "ir/Handles.h"

namespace keel {

/// Reads the arguments of Operation.create and OpView.build_generic, and builds the op.
struct OpParts {
  llvm::SmallVector<mlir::Type> results;
  llvm::SmallVector<ValueRef> operands;
  llvm::SmallVector<std::pair<std::string, mlir::Attribute>> attributes;
  llvm::SmallVector<BlockRef> successors;
  unsigned regions = 0;
  /// Keeps the contexts of `results` and `attributes` alive.
  llvm::SmallVector<nb::object, 2> keptAlive;

  // Each of these accepts None.
  void addResults(nb::handle types);
  void addAttributes(nb::handle dictionary);
  void addSuccessors(nb::handle blocks);
  void setRegions(int64_t count);

  /// With `inferTypes` the op's InferTypeOpInterface gives the result types.
  OpRef create(llvm::StringRef name, nb::handle loc, nb::handle ip, bool inferTypes) const;
};

/// Adds the inferred result types to `state`, whose op has InferTypeOpInterface, or throws. MLIR's
/// inference trusts its input, so src/ods, which knows what each op expects, supplies this.
inline void (*inferResultTypes)(Context &context, mlir::OperationState &state) = nullptr;

/// Sets an inherent or discardable attribute. Throws, leaving the op as it was, if the attribute is
/// from another context or is of a kind that the op cannot store under that name.
void setAttribute(const OpRef &op, llvm::StringRef name, mlir::Attribute attribute);
/// Returns whether the op had the attribute.
bool removeAttribute(const OpRef &op, llvm::StringRef name);

} // namespace keel
