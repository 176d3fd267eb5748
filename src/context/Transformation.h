// A Boundary across which MLIR changes IR: a pipeline, a pattern driver or a transform.
//
//   Transformation run(op, "a pass");
//   bool succeeded = run.execute(Boundary::Mode::Parallel, [&] { return manager.run(op); });
//   run.finish(succeeded, "what failed");
//
// It checks the IR first, keeps Python from editing it meanwhile, has every cache forget it, and
// leaves it safe to read whatever happens: many passes take their options and input on trust.

#pragma once

#include "context/Boundary.h"
#include "lifetime/CrossTreeUses.h"
#include "lifetime/TreeLock.h"

#include <functional>

namespace keel {

class Transformation : public Boundary {
public:
  /// What MLIR may change.
  enum class Reach {
    Inside,
    /// The op too, and it may add ops anywhere.
    Beside,
    /// Anything in the op's tree.
    Tree
  };
  enum class Input {
    Valid,
    /// Only Python will see the IR before it is next verified.
    Any
  };

  /// Throws unless `op` can be transformed. `worker` is as for a TreeLock.
  Transformation(OpRef op, const char *worker, Reach reach = Reach::Inside,
                 Input input = Input::Valid, DialectNeed need = DialectNeed::All);

  const OpRef &op() const { return target; }
  /// The op in which ops that are there now may change.
  const OpRef &changeable() const { return reach == Reach::Tree ? root : target; }

  /// As Boundary::run(), but a crash is an MLIRError. No Python code may run between the
  /// constructor and this.
  bool execute(Mode mode, llvm::function_ref<mlir::LogicalResult()> body);

  /// `describe` names the culprit of a crash more exactly than `worker` does.
  void setCulprit(std::function<std::string()> describe) { culprit = std::move(describe); }

  /// As Boundary::callBack(). It does not return if the callback has destroyed the op that MLIR is
  /// working on, which only another extension can do.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  bool callBack(llvm::function_ref<void()> callback);

  /// For use inside callBack(): lets `edit` change the inside of `scope` from Python.
  void open(mlir::Operation *scope, mlir::RewriterBase::Listener *listener,
            llvm::function_ref<void()> edit, Recorder *recorder = nullptr);
  /// For use inside open(): lets `body` change the IR through MLIR, which tells no listener.
  void editNatively(llvm::function_ref<void()> body);

  /// Promises that MLIR itself changes no IR until resumeEdits(), so that caches need not forget it
  /// at each callback. Needs the GIL.
  void pauseEdits() {
    if (std::exchange(isEditing, false))
      getContext().noteNativeEdit();
  }
  void resumeEdits() { isEditing = true; }
  /// Whether `call` is a Transformation that has made that promise.
  static bool hasPausedEdits(const Boundary &call);

  /// For a callback that is about to throw, and has left the inside of `op` unfit for MLIR, which
  /// cannot be stopped at once. MLIR sees empty regions for the rest of the run.
  void hideInside(mlir::Operation *op);

  /// The innermost one of this thread that is working on `op`, or null. For use inside a callback.
  static Transformation *around(mlir::Operation *op);
  /// For use right after a callback that has destroyed what MLIR is working on.
  [[noreturn]] void strand();
  /// For use right after a callback that MLIR cannot go on from. The run ends as in a crash.
  [[noreturn]] static void giveUp(const char *reason);

  /// After an execute() whose result MLIR did not verify: makes the IR safe for Python to read, or
  /// else gives it up and throws. Inside callBack(), `part` is the op that MLIR has worked on.
  void makeReadable(mlir::Operation *part = nullptr);

  /// The innermost one that this thread is executing, or null.
  static Transformation *innermost();

private:
  using Boundary::run;

  /// The op in which lists may change.
  const OpRef &reachable() const { return reach == Reach::Inside ? target : root; }
  void tellOuterDrivers(bool starting);
  [[noreturn]] void recover(const std::string &fault);
  void abandonTree();

  OpRef target;
  /// The top of the tree of `target`.
  OpRef root;
  const char *worker;
  Reach reach;
  bool isEditing = true;
  ParkedUses parked;
  std::optional<TreeLock> lock;
  std::vector<std::pair<RegionRef, std::unique_ptr<mlir::Region>>> hidden;
  /// The one that was executing on this thread before.
  Transformation *enclosing = nullptr;
  std::function<std::string()> culprit;
  /// Whether a callback destroyed the op that MLIR was working on.
  std::atomic<bool> stranded = false;
};

} // namespace keel
