// Ways to watch a pipeline run. MLIR calls each of them under one lock, on any of its threads.

#pragma once

#include "passes/PythonPass.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

namespace keel {

/// Whether `pass` only stands for a nested pipeline, such as "func.func(cse)".
bool isNestedPipeline(const mlir::Pass &pass);

/// What pipeline text calls `pass`, or else its own name.
llvm::StringRef nameOf(const mlir::Pass &pass);

/// Knows which passes have started and not ended, and which failed first.
class Progress final : public mlir::PassInstrumentation {
public:
  struct Failure {
    std::string pass;
    /// Such as "func.func @main".
    std::string op;
    bool isCrash = false;
  };

  void clear();
  const std::optional<Failure> &failure() const { return firstFailure; }
  /// Blames the pass that was running, and describes it.
  std::string noteCrash();

private:
  void runBeforePass(mlir::Pass *pass, mlir::Operation *op) override;
  void runAfterPass(mlir::Pass *pass, mlir::Operation *op) override;
  void runAfterPassFailed(mlir::Pass *pass, mlir::Operation *op) override;

  llvm::SmallVector<mlir::Pass *> running;
  std::optional<Failure> firstFailure;
};

/// Functions of `(name, op)`, or null.
struct Hooks {
  nb::handle beforePass, afterPass, afterFailure;
};

/// The functions and `host` must outlive `passes`, which must run on one thread.
void addHooks(mlir::PassManager &passes, Hooks hooks, PassHost &host);

/// Has `passes`, which must run on one thread, print the IR to sys.stderr.
void printToStderr(mlir::PassManager &passes, bool beforeAll, bool afterAll,
                   const mlir::PassManager::IRPrinterConfig &config);

/// Times the passes of each run. It is an instrumentation so as to outlive MLIR's, which uses it.
class Timing final : public mlir::PassInstrumentation {
public:
  static Timing &addTo(mlir::PassManager &passes);
  ~Timing() override;

  /// Runs the passes, and reports to sys.stderr. Call it inside a Boundary.
  mlir::LogicalResult run(mlir::PassManager &passes, mlir::Operation *op);

private:
  std::string report;
  llvm::raw_string_ostream stream{report};
  mlir::DefaultTimingManager timers;
  mlir::TimingScope whole;
};

} // namespace keel
