// The one way into MLIR's own logic, and back out of it into Python.
//
//   Boundary call(context);
//   bool parsed = call.run([&] { return parseSourceString(...); });
//   call.finish(parsed, "Unable to parse");
//
// A Boundary waits for the context, locks it whenever it lets go of the GIL, collects diagnostics,
// guards against crashes, and carries exceptions past MLIR's frames. Plain getters, and making
// types and attributes from checked parts, need none. To let MLIR change IR that Python can see,
// use a Transformation. docs/architecture.md has recipes.

#pragma once

#include "context/Context.h"
#include "context/DiagnosticHandlers.h"
#include "platform/CrashGuard.h"
#include "platform/Interrupt.h"

#include <atomic>
#include <exception>

namespace keel {

class Workers;

/// Lives on the stack of a thread that has the GIL.
class Boundary {
public:
  enum class Mode {
    /// For quick work, and work that calls Python all the time.
    KeepGil,
    /// Other Python threads run meanwhile, and wait if they need this context.
    ReleaseGil,
    /// Also uses the context's threads, if it is multithreaded.
    Parallel
  };

  explicit Boundary(Context &context);
  /// For work that touches no context, such as generating code from LLVM IR.
  Boundary();
  Boundary(const Boundary &) = delete;
  /// Drops the diagnostics that have not been passed on.
  ~Boundary();

  Context &getContext() const { return *context; }

  /// Calls `body`, which returns nothing, a bool or a LogicalResult, and must neither touch Python
  /// nor throw. Returns whether it succeeded; a crash inside it is a failure. Throws what a
  /// callback raised, MemoryError, or OSError for a failed write.
  template <typename Body>
  [[nodiscard]] bool run(Body &&body, Mode mode = Mode::KeepGil) {
    bool succeeded = attempt(mode, [&] {
      if constexpr (std::is_void_v<decltype(body())>)
        return body(), true;
      else if constexpr (std::is_same_v<decltype(body()), bool>)
        return body();
      else
        return mlir::succeeded(body());
    });
    throwPending();
    return succeeded;
  }
  /// Why the last run() crashed, or null if it did not.
  const std::string *crash() const { return fault ? &fault->reason : nullptr; }

  /// Starts an error at `location`, or at an unknown one. After a crash, it stands for the crash.
  mlir::InFlightDiagnostic emitError(mlir::LocationAttr location = {});
  bool hasErrors() const;

  /// Passes the diagnostics on to the user's handlers, and throws what those raise.
  void finish() {
    if (!diagnostics.empty())
      passOn();
  }
  /// Throws MLIRError(`failure`) with the errors, and passes the rest on.
  [[noreturn]] void fail(const llvm::Twine &failure);
  /// Throws a `type`, such as PyExc_ValueError, whose message ends with the errors.
  [[noreturn]] void failAs(PyObject *type, const llvm::Twine &failure);
  void finish(bool succeeded, const llvm::Twine &failure) {
    if (!succeeded)
      fail(failure);
    finish();
  }

  // The rest is for code that MLIR calls, on any thread.

  /// Runs `callback`, which may use Python and throw, and returns whether it got through.
  ///
  /// It runs on the thread that made the Boundary, while MLIR stands still on all others and the
  /// context is open to every Python thread. Its exception stops the work, skips later callbacks,
  /// and leaves through run(). Where another extension has called MLIR, it is unraisable. On a
  /// worker thread, do not call this under a lock that the other workers need.
  static bool callBack(llvm::function_ref<void()> callback);
  /// The same for dropping Python objects, which happens after an exception too.
  static void cleanUp(llvm::function_ref<void()> callback);

  /// Whether the work should end, after Ctrl-C or an exception. Ask wherever the IR is whole: it
  /// takes a few nanoseconds, and now and then runs Python's signal handlers.
  static bool shouldStop();
  /// Whether it is known already that the work should end.
  bool isStopping() const { return stopping.load(std::memory_order_relaxed); }

  /// Sends the diagnostics of a new context to its boundaries and handlers.
  static void routeDiagnostics(Context &context);

protected:
  /// run(), but for the throwing.
  bool attempt(Mode mode, llvm::function_ref<bool()> body);
  /// Keeps fail() from reporting the crash in its own words.
  void explainCrash() { isCrashExplained = true; }
  /// Throws what run() would, if anything.
  void throwPending() {
    if (LLVM_UNLIKELY(raised || fault))
      throwPendingSlow();
  }

private:
  class Entry;
  class OpenContext;
  friend class Workers;

  static Boundary *collecting(const Context &context, Boundary *from);
  static void receive(Context &context, const mlir::Diagnostic &diagnostic);
  std::vector<DiagnosticRecord> takeErrors();
  void passOn();
  void throwPendingSlow();

  void lockContext();
  void unlockContext();
  void runPython(llvm::function_ref<void()> code);
  void callBackHere(llvm::function_ref<void()> callback);
  void checkSignals();
  /// Runs a task of the workers as part of this boundary.
  void runTask(llvm::function_ref<void()> task);

  Context *context;
  /// The boundary around this one, on this thread.
  Boundary *outer;

  std::vector<DiagnosticRecord> diagnostics;
  bool isCollecting = true;
  /// How many diagnostic handlers had been attached before it.
  size_t olderHandlers = 0;

  bool hasCheckedSignals = false;
  bool isRunning = false;
  bool isLocked = false;
  /// Null while this thread has the GIL.
  PyThreadState *released = nullptr;
  Workers *workers = nullptr;
  Interval signalCheck{signalCheckInterval};

  std::atomic<bool> stopping = false;
  std::exception_ptr raised;
  std::optional<Fault> fault;
  bool isCrashExplained = false;
};

/// Calls `build(emitError)`, which calls a getChecked(), and throws MLIRError(`failure`) if that
/// gives null.
template <typename Build>
auto buildChecked(Context &context, llvm::StringRef failure, Build &&build,
                  mlir::LocationAttr location = {}) {
  std::optional<Boundary> call;
  auto boundary = [&]() -> Boundary & { return call ? *call : call.emplace(context); };
  auto emitError = [&] { return boundary().emitError(location); };
  auto result = build(llvm::function_ref<mlir::InFlightDiagnostic()>(emitError));
  if (!result)
    boundary().fail(failure);
  return result;
}

/// Calls the user's function from inside Boundary::callBack().
nb::object invoke(nb::handle function, llvm::ArrayRef<nb::handle> arguments);

} // namespace keel
