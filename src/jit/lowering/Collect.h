#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace keel::jit {

/// The `OpType`s in the module's own functions, listed up front so that they can be rewritten.
template <typename OpType = mlir::Operation *>
llvm::SmallVector<OpType> collect(mlir::ModuleOp module) {
  llvm::SmallVector<OpType> ops;
  for (auto function : module.getOps<mlir::FunctionOpInterface>())
    function->walk([&](OpType op) { ops.push_back(op); });
  return ops;
}

} // namespace keel::jit
