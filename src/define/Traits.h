// The traits and interfaces of MLIR that a defined op can have, by their names in C++.

#pragma once

#include "mlir/IR/OpDefinition.h"

namespace keel::define {

class OpModel;

struct Trait {
  llvm::StringRef name = {};
  /// What MLIR asks hasTrait() or hasInterface() for, if anything.
  mlir::TypeID (*traitID)() = nullptr;
  mlir::TypeID (*interfaceID)() = nullptr;
  /// Gives the op an interface that it does not have yet.
  void (*attach)(mlir::OperationName) = nullptr;
  mlir::LogicalResult (*verify)(mlir::Operation *) = nullptr;
  mlir::LogicalResult (*verifyRegions)(mlir::Operation *) = nullptr;
  mlir::LogicalResult (*fold)(mlir::Operation *, llvm::ArrayRef<mlir::Attribute>,
                              llvm::SmallVectorImpl<mlir::OpFoldResult> &) = nullptr;
  /// What the op lacks for it, as in "needs ...", or null.
  const char *(*lacks)(const OpModel &) = nullptr;
  /// Tells the model what follows from it.
  void (*apply)(OpModel &) = nullptr;
  llvm::ArrayRef<llvm::StringRef> implies = {};

  /// Whether any op has it, also one of C++.
  bool isOn(mlir::OperationName op) const;
};

const Trait *findTrait(llvm::StringRef name);
/// Gives a registered op the interfaces of its model's traits and effects.
void attachInterfaces(mlir::OperationName name);

namespace traits {
extern const Trait constant, singleBlock;
// These are in Interfaces.cpp.
extern const Trait branch, call, callable, cast, function, graphRegions, loop, memoryEffects,
    returnLike, speculatable, symbol, bytecode, resultNames;
} // namespace traits

constexpr llvm::StringLiteral functionTypeName = "function_type", argumentAttrsName = "arg_attrs",
                              resultAttrsName = "res_attrs";

} // namespace keel::define
