// A file from which mlir-opt repeats the failure of one pass.
//
// MLIR's own generator needs its crash recovery, which would take over the process's signals. It
// also copies the whole module for each function, and names passes that only Python has.

#pragma once

#include "context/Context.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/Pass/PassInstrumentation.h"

namespace keel {

/// Keeps a copy of the IR in which the op of the latest pass is as that pass found it. The pipeline
/// must run on one thread.
class Reproducer final : public mlir::PassInstrumentation {
public:
  void setPath(std::string file) { path = std::move(file); }

  /// Call it inside the Boundary of a run.
  void start(mlir::Operation *target, bool verifies);
  /// After a run that failed: writes the file if it can, and says what became of it.
  std::string write(Context &context);
  /// Call it after each run.
  void clear();

private:
  /// A pass that is running.
  struct Level {
    /// The copy of its op; null inside a pass that runs pipelines of its own.
    mlir::Operation *copy = nullptr;
    /// For a nested pipeline, the copies of the ops in that.
    llvm::DenseMap<mlir::Operation *, mlir::Operation *> children;
  };

  void runBeforePass(mlir::Pass *pass, mlir::Operation *op) override;
  void runAfterPass(mlir::Pass *pass, mlir::Operation *op) override;
  void runAfterPassFailed(mlir::Pass *pass, mlir::Operation *op) override;
  mlir::Operation *copyOf(mlir::Operation *op);

  std::string path;
  mlir::Operation *target = nullptr;
  bool verifies = true;
  bool hasFailed = false;
  mlir::OwningOpRef<mlir::Operation *> snapshot;
  llvm::SmallVector<Level> levels;
  /// The latest pass, nested as its op is; empty for a Python pass.
  std::string pipeline;
  /// The copy of its op.
  mlir::Operation *input = nullptr;
};

} // namespace keel
