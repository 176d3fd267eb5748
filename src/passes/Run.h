// One call into MLIR that changes IR: a pipeline, a pattern driver or a transform.
//
//   Run run(op, "a pass");
//   bool succeeded = run.execute(Run::Mode::Parallel, [&] { return manager.run(op); });
//   run.finish(succeeded, "what failed");
//
// An exception from a callback waits here until MLIR has returned. A crash inside MLIR becomes an
// exception too: many passes and transforms take on trust what their options and input are like.

#pragma once

#include "context/Diagnostics.h"
#include "lifetime/CrossTreeUses.h"
#include "lifetime/TreeLock.h"

#include <exception>
#include <functional>
#include <optional>

namespace keel {

class Run {
public:
  enum class Mode {
    /// For work that calls Python all the time.
    KeepGil,
    /// Releases the GIL between callbacks, and stays on the calling thread.
    ReleaseGil,
    /// Also uses the context's threads. There must be no callbacks.
    Parallel
  };
  /// What MLIR may change: the inside of the op, or anything in its tree.
  enum class Reach { Inside, Tree };

  /// Throws unless `op` can be transformed. `worker` is as for a TreeLock.
  Run(OpRef op, const char *worker, Reach reach = Reach::Inside);

  const OpRef &op() const { return target; }

  /// Returns whether `body` succeeded. Throws what a callback raised, or MLIRError after a crash.
  /// No Python code may run between the constructor and this.
  bool execute(Mode mode, llvm::function_ref<mlir::LogicalResult()> body);

  /// `describe` names the culprit of a crash more exactly than `worker` does.
  void setCulprit(std::function<std::string()> describe) { culprit = std::move(describe); }

  /// Passes the diagnostics on, or throws them as MLIRError(`failure`).
  void finish(bool succeeded, const llvm::Twine &failure);

  /// For use inside execute(): calls `callback`, which may run Python code and throw, and returns
  /// whether it got through. After one exception, later callbacks are skipped.
  bool callBack(llvm::function_ref<void()> callback);
  bool hasRaised() const { return static_cast<bool>(raised); }

  /// For use inside callBack(): lets `edit` change the inside of `scope` from Python.
  void open(mlir::Operation *scope, mlir::RewriterBase::Listener *listener,
            llvm::function_ref<void()> edit);

  /// After an execute() whose result MLIR did not verify: makes the IR safe for Python to read, or
  /// else gives it up and throws.
  void makeReadable();

private:
  std::optional<std::string> runNative(Mode mode, llvm::function_ref<void()> body);
  void tellOuterDrivers(bool starting);
  [[noreturn]] void recover(llvm::StringRef fault);
  void abandonTree();

  OpRef target;
  /// The top of the tree of `target`.
  OpRef root;
  ParkedUses parked;
  Context &context;
  const char *worker;
  Reach reach;
  DiagnosticCapture diagnostics;
  std::optional<TreeLock> lock;
  std::optional<ContextLock> hold;
  std::function<std::string()> culprit;
  std::exception_ptr raised;
  /// Whether a callback destroyed the op that MLIR was working on.
  bool stranded = false;
};

/// Calls the user's function from inside Run::callBack().
nb::object invoke(nb::handle function, llvm::ArrayRef<nb::handle> arguments);

} // namespace keel
