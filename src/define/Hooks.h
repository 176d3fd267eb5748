// The Python functions of an op, and the calls of them.

#pragma once

#include "context/Context.h"

#include "mlir/IR/OpDefinition.h"

namespace keel::define {

/// Null or empty where the op has none. keep() has made each live as long as the context.
struct Hooks {
  llvm::SmallVector<nb::handle, 1> verifiers, regionVerifiers;
  nb::handle fold, canonicalize, inferResultTypes, canInline, successorFor;
  /// Objects with the static methods of an interface.
  nb::handle effects, speculatability, transform, patterns;
};

/// Keeps `object` alive for as long as `context`.
nb::handle keep(Context &context, nb::handle object);

/// Those of any registered op. Needs the GIL.
Hooks &hooksOf(Context &context, mlir::OperationName name);

class OpModel;

/// These take an op of the right shape.
mlir::LogicalResult callVerifiers(mlir::Operation *op,
                                  const llvm::SmallVectorImpl<nb::handle> &verifiers);
mlir::LogicalResult callFold(const OpModel &model, mlir::Operation *op,
                             llvm::ArrayRef<mlir::Attribute> constants,
                             llvm::SmallVectorImpl<mlir::OpFoldResult> &results);
mlir::Block *callSuccessorFor(const OpModel &model, mlir::Operation *op,
                              llvm::ArrayRef<mlir::Attribute> constants);
bool callCanInline(const OpModel &model, mlir::Operation *op);

/// Shows the function an op like the one that is to be, whose operands are stand-ins.
mlir::LogicalResult callInferResultTypes(const OpModel &model, mlir::OperationName name,
                                         mlir::Location location, mlir::TypeRange operands,
                                         llvm::ArrayRef<mlir::NamedAttribute> attributes,
                                         llvm::SmallVectorImpl<mlir::Type> &types);

/// The detached op that a dialect's `function` builds for a constant, or null.
mlir::Operation *callMaterializer(nb::handle function, mlir::Operation *around,
                                  mlir::Attribute value, mlir::Type type, mlir::Location location);

} // namespace keel::define
