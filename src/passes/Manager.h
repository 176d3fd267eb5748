// MLIR's pass manager, with what it needs to run under Python.

#pragma once

#include "ir/Handles.h"
#include "passes/Instrumentation.h"
#include "passes/Reproducer.h"

namespace keel {

class Manager {
public:
  using Hook = std::optional<nb::typed<nb::callable, nb::object(nb::str, AsOperation)>>;

  Manager(Context &context, std::unique_ptr<mlir::PassManager> passes);
  Manager(const Manager &) = delete;
  ~Manager();

  /// A pass manager belongs to Python until `_testing_release`, and again after `_CAPICreate`.
  void setDisowned(bool value);

  /// Waits while another thread is running MLIR.
  mlir::PassManager &read() const { return context.get(), *passes; }
  /// Waits for the whole of another thread's run. Throws if the run has a function of the user's,
  /// which may itself be waiting for this thread.
  mlir::PassManager &edit() const;
  /// As edit(), for an instrumentation that reads the IR. Runs then keep to one thread: it would
  /// read what others are changing, under a lock that they need.
  mlir::PassManager &watch();

  /// Calls `parse` on the pipeline and `text`, without its byte-order mark.
  void addText(llvm::StringRef text,
               llvm::function_ref<void(mlir::OpPassManager &, llvm::StringRef)> parse);
  void addPython(nb::handle callable, PassDescription description);
  void addInstrumentation(const Hook &beforePass, const Hook &afterPass, const Hook &afterFailure);
  /// For another extension, which may add any pass.
  mlir::PassManager &share();

  void enableVerifier(bool enable);
  void enableTiming();
  void enableReproducer(std::string path);
  void callFromWorkers() { ordered = false; }

  void run(const OpRef &op);

  int traverse(visitproc visit, void *arg) const;

private:
  /// A thread, and the process that it is in.
  struct Runner {
    std::thread::id thread;
    unsigned forks;
  };

  bool hasCallbacks() const { return host.hasPythonPasses || !callables.empty(); }
  nb::handle hold(nb::handle callable);
  void transform(const OpRef &op);
  Boundary::Mode chooseMode(mlir::Operation *op) const;
  void dropThreadCopies();
  void findUnverifiedPasses();
  void nameFailedPass(const nb::python_error &error);

  nb::object contextObject;
  Context &context;
  nb::list callables;
  PassHost host;
  std::unique_ptr<mlir::PassManager> passes;
  bool onlyPython;
  /// That of the native passes.
  DialectNeed need;
  /// The hash of what the context had loaded, if threads have run passes that go by that. MLIR
  /// never brings their copies of the passes up to date.
  std::optional<size_t> copiedWith;
  // These three belong to `passes`.
  Progress &progress;
  Timing *timing = nullptr;
  Reproducer *reproducer = nullptr;
  std::optional<Runner> runner;
  bool verifies = true;
  bool isWatched = false;
  /// Whether Python passes see their ops in order, which takes one thread.
  bool ordered = true;
  /// After a crash MLIR's lock on the instrumentations may be held by this thread for good, and
  /// its timers are left running.
  std::optional<std::thread::id> crashedThread;
  bool disowned = false;
};

} // namespace keel
