// The compile-time half of a profile: which ops of the user's each piece of the code stands for.

#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace keel::jit {

struct SourceOp {
  std::string name;
  /// Empty, and 0, if its location names no place.
  std::string file;
  unsigned line = 0;
};

/// For each Timer, the ops whose time it takes. The first are the public functions, in their order.
using TimedOps = std::vector<std::vector<SourceOp>>;

class Timers {
public:
  /// Numbers the ops that do work, in their locations. Comes after recordOrigins().
  explicit Timers(mlir::ModuleOp module);

  /// Starts a timer before each kernel, loop nest, copy and call of the scheduled module.
  TimedOps insert(mlir::ModuleOp module) const;

private:
  struct Unit {
    SourceOp op;
    /// Whether it is control flow around ops that have timers of their own.
    bool isOpen;
  };

  void number(mlir::Operation *parent);
  void findTimed(mlir::Operation *parent,
                 llvm::function_ref<void(mlir::Operation *, std::vector<size_t>)> found) const;

  std::vector<Unit> units;
  TimedOps publicFunctions;
};

} // namespace keel::jit
