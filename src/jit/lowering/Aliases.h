// Which memrefs may be views of the same memory, across the functions of a module.

#pragma once

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SetVector.h"

namespace keel::jit {

/// Errs towards "may". No buffer holds a memref, so a view gets somewhere only as an SSA value.
class Aliases {
public:
  explicit Aliases(mlir::ModuleOp module);

  /// `roots`, and all that may be made from them.
  llvm::SetVector<mlir::Value> viewsOf(llvm::ArrayRef<mlir::Value> roots) const;
  /// `views`, and all that they may be made from.
  llvm::SetVector<mlir::Value> sourcesOf(llvm::ArrayRef<mlir::Value> views) const;

  bool mayOverlap(mlir::Value first, mlir::Value second) const;
  /// Whether anything may write through `root` or a view of it.
  bool mayBeWritten(mlir::Value root) const;

  /// The last op of the block of `root` that uses it or a view of it, or else the op that made it.
  /// Null if a view may leave the block.
  mlir::Operation *lastUse(mlir::OpResult root) const;

private:
  using Edges = llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 2>>;

  void connect(mlir::ValueRange sources, mlir::ValueRange views);

  mlir::BufferViewFlowAnalysis withinFunctions;
  Edges views, sources;
  /// Memory that the module did not make. Any two of these may overlap.
  llvm::DenseSet<mlir::Value> foreign;
  /// Calls that may lead out of the module.
  llvm::DenseSet<mlir::Operation *> externalCalls;
};

/// Whether the op of `use` declares an `Effect` on that operand.
template <typename... Effect>
bool hasEffectOn(mlir::OpOperand &use) {
  llvm::SmallVector<mlir::MemoryEffects::EffectInstance> effects;
  if (auto interface = mlir::dyn_cast<mlir::MemoryEffectOpInterface>(use.getOwner()))
    interface.getEffectsOnValue(use.get(), effects);
  return llvm::any_of(effects,
                      [](const auto &effect) { return llvm::isa<Effect...>(effect.getEffect()); });
}

} // namespace keel::jit
