// passmanager.PassManager.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Interruption.h"
#include "passes/Owners.h"
#include "passes/Pipeline.h"
#include "passes/PythonPass.h"
#include "passes/Registration.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using OptionalText = std::optional<std::string>;

/// Knows which passes have started and not ended. MLIR calls it under a lock.
class RunningPasses final : public PassInstrumentation {
public:
  void clear() { passes.clear(); }
  std::string describe() const {
    return passes.empty() ? "a pass" : ("the pass " + passes.back()->getArgument()).str();
  }

private:
  void runBeforePass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      passes.push_back(pass);
  }
  void runAfterPass(Pass *pass, Operation *) override { llvm::erase(passes, pass); }
  void runAfterPassFailed(Pass *pass, Operation *) override { llvm::erase(passes, pass); }

  SmallVector<Pass *> passes;
};

bool isValidQuietly(const OpRef &op) {
  Boundary call(Context::of(op));
  return isValid(call, op);
}

class Manager {
public:
  Manager(Context &context, std::unique_ptr<PassManager> passes)
      : contextObject(nb::borrow(context.object())), context(context), passes(std::move(passes)),
        onlyPython(this->passes->empty()) {
    auto tracker = std::make_unique<RunningPasses>();
    runningPasses = tracker.get();
    this->passes->addInstrumentation(std::move(tracker));
    makeInterruptible(*this->passes);
  }
  Manager(const Manager &) = delete;
  ~Manager() {
    if (disowned)
      std::ignore = passes.release();
  }

  /// A pass manager belongs to Python until `_testing_release`, and again after `_CAPICreate`.
  void setDisowned(bool value) {
    if (value && !callables.empty())
      throwValueError("a pass manager with Python passes cannot be given away");
    disowned = value;
  }

  /// Waits for a run on another thread.
  PassManager &read() const { return context.get(), *passes; }

  PassManager &edit() const {
    PassManager &result = read();
    if (host.run)
      throwRuntimeError("the pass manager is running");
    return result;
  }

  void enableVerifier(bool enable) {
    edit().enableVerifier(enable);
    verifies = enable;
  }

  /// Prints on one thread: it reads what others would be changing, under a lock that they need.
  void notePrinting() { prints = true; }
  void noteNativePasses() { onlyPython = false; }
  void callFromWorkers() { ordered = false; }

  void addPython(nb::handle callable, PassDescription description) {
    OpPassManager *parent = &edit();
    if (disowned)
      throwValueError("the pass manager has been given away");
    callables.append(callable);
    std::optional<StringRef> anchor = parent->getOpName();
    if (anchor && !description.opName.empty() && *anchor != description.opName)
      parent = &parent->nest(description.opName);
    parent->addPass(createPythonPass(callable, std::move(description), host));
  }

  void run(const OpRef &op) {
    checkSameContext(context, op, "the operation");
    edit();
    if (crashedThread && crashedThread != std::this_thread::get_id())
      throwRuntimeError("the pass manager has crashed on another thread; make a new one");
    // Passes such as transform-interpreter look up others by name.
    registerPassesOnce();
    bool startsInPython = !passes->empty() && isPythonPass(*passes->begin());
    host.isKnownValid = !startsInPython || isValidQuietly(op);
    // Some of MLIR's passes add declarations to the module around their op.
    Transformation run(op, "a pass",
                       onlyPython ? Transformation::Reach::Inside : Transformation::Reach::Beside,
                       startsInPython ? Transformation::Input::Any : Transformation::Input::Valid);
    runningPasses->clear();
    run.setCulprit([&] { return runningPasses->describe(); });
    findUnverifiedPasses();
    bool succeeded = false;
    {
      llvm::SaveAndRestore running(host.run, &run);
      Operation *target = op.get();
      auto noteCrash = llvm::scope_exit([&] {
        if (run.crash() && prints)
          crashedThread = std::this_thread::get_id();
      });
      bool serial = prints || (ordered && !callables.empty());
      succeeded = run.execute(serial ? Boundary::Mode::ReleaseGil : Boundary::Mode::Parallel,
                              [&] { return passes->run(target); });
    }
    if (succeeded && verifies)
      noteVerified(op);
    else if (succeeded)
      run.makeReadable();
    run.finish(succeeded, "Failure while executing pass pipeline");
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }

private:
  void findUnverifiedPasses() {
    host.unverified.clear();
    if (verifies)
      return;
    for (const Pass &pass : llvm::reverse(passes->getPasses())) {
      if (!isPythonPass(pass))
        break;
      host.unverified.insert(&pass);
    }
  }

  nb::object contextObject;
  Context &context;
  nb::list callables;
  PassHost host;
  std::unique_ptr<PassManager> passes;
  bool onlyPython;
  RunningPasses *runningPasses;
  bool verifies = true;
  bool prints = false;
  /// Whether Python passes see their ops in order, which takes one thread.
  bool ordered = true;
  /// After a crash MLIR's lock on the instrumentations may be held by this thread for good.
  std::optional<std::thread::id> crashedThread;
  bool disowned = false;
};

std::unique_ptr<PassManager> createPassManager(Context &context, StringRef anchor) {
  return std::make_unique<PassManager>(context.get(), anchor.empty() ? "any" : anchor);
}

Manager *parse(StringRef pipeline, DefaultContext given) {
  Context &context = *given;
  std::unique_ptr<PassManager> passes = createPassManager(context, "");
  static_cast<OpPassManager &>(*passes) = parsePipeline(pipeline);
  return new Manager(context, std::move(passes));
}

void addPython(Manager &self, const nb::callable &run, const OptionalText &name,
               const OptionalText &argument, const OptionalText &description,
               const OptionalText &opName) {
  auto defaultName = [&]() -> std::string {
    return nb::str(nb::getattr(run, "__name__", run.type().attr("__name__"))).c_str();
  };
  self.addPython(run, {name ? *name : defaultName(), argument.value_or(""),
                       description.value_or(""), opName.value_or("")});
}

int64_t checkLimit(int64_t limit, StringRef argument) {
  if (limit < 0)
    throwValueError("{0} must not be negative, but is {1}", argument, limit);
  return limit;
}

void enableIRPrinting(Manager &self, bool beforeAll, bool afterAll, bool moduleScope,
                      bool afterChange, bool afterFailure, std::optional<int64_t> elementsLimit,
                      std::optional<int64_t> resourceLimit, bool debugInfo, bool genericForm,
                      const std::optional<std::filesystem::path> &directory) {
  OpPrintingFlags flags;
  if (elementsLimit)
    flags.elideLargeElementsAttrs(checkLimit(*elementsLimit, "large_elements_limit"));
  if (!resourceLimit)
    resourceLimit = elementsLimit;
  if (resourceLimit)
    flags.elideLargeResourceString(checkLimit(*resourceLimit, "large_resource_limit"));
  flags.enableDebugInfo(debugInfo).printGenericOpForm(genericForm);
  auto before = [=](Pass *, Operation *) { return beforeAll; };
  auto after = [=](Pass *, Operation *) { return afterAll; };

  if (directory && !directory->empty()) {
    // MLIR would only grumble on stderr about a directory that it cannot make.
    nb::module_::import_("os").attr("makedirs")(*directory, "exist_ok"_a = true);
    self.edit().enableIRPrintingToFileTree(before, after, moduleScope, afterChange, afterFailure,
                                           directory->native(), flags);
  } else {
    self.edit().enableIRPrinting(before, after, moduleScope, afterChange, afterFailure,
                                 llvm::errs(), flags);
  }
  self.notePrinting();
}

nb::object fromCapsule(nb::handle capsule) {
  auto [owner, pointer] = importCapsule(capsule, nb::type<Manager>());
  if (owner) {
    nb::cast<Manager &>(owner).setDisowned(false);
    return owner;
  }
  auto *passes = static_cast<PassManager *>(pointer);
  nb::object context = Context::wrapForeign(passes->getContext(), /*takeOwnership=*/false);
  return nb::cast(
      new Manager(Context::of(passes->getContext()), std::unique_ptr<PassManager>(passes)),
      nb::rv_policy::take_ownership);
}

} // namespace

void bindPassManager(nb::module_ &passManager) {
  nb::enum_<PassDisplayMode>(passManager, "PassDisplayMode", "How statistics are laid out.")
      .value("LIST", PassDisplayMode::List)
      .value("PIPELINE", PassDisplayMode::Pipeline);

  nb::class_<Manager>(passManager, "PassManager", "A pipeline of passes.", collectable<Manager>())
      .def(
          "__init__",
          [](Manager *self, StringRef anchor, DefaultContext context) {
            new (self) Manager(*context, createPassManager(*context, anchor));
          },
          "anchor_op"_a = "any", contextArg(), "An empty pipeline for ops named `anchor_op`.")
      .def_static("parse", parse, "pipeline"_a, contextArg(),
                  "Parses a pipeline with its anchor, such as 'builtin.module(cse)'.")
      .def(
          "add",
          [](Manager &self, StringRef pipeline) {
            appendPipeline(self.edit(), pipeline);
            self.noteNativePasses();
          },
          "pipeline"_a, "Appends passes given as text, such as 'cse,func.func(canonicalize)'.")
      .def("add", addPython, "run"_a, "name"_a = nb::none(), "argument"_a.none() = "",
           "description"_a.none() = "", "op_name"_a.none() = "",
           "Appends `run(op, pass_)` as a pass. If `op_name` is not the anchor, it runs on each "
           "such op directly inside the anchor.")
      .def(
          "run", [](Manager &self, const OpOrModule &operation) { self.run(operation.op); },
          "operation"_a, "Runs the pipeline. Raises MLIRError if a pass fails.")
      .def("enable_verifier", &Manager::enableVerifier, "enable"_a,
           "Sets whether the IR is verified after each pass, as it is at first.")
      .def("enable_ir_printing", enableIRPrinting, "print_before_all"_a = false,
           "print_after_all"_a = true, "print_module_scope"_a = false,
           "print_after_change"_a = false, "print_after_failure"_a = false,
           "large_elements_limit"_a = nb::none(), "large_resource_limit"_a = nb::none(),
           "enable_debug_info"_a = false, "print_generic_op_form"_a = false,
           "tree_printing_dir_path"_a = nb::none(),
           "Prints the IR around each pass, to stderr or to files in a directory.")
      .def(
          "enable_timing", [](Manager &self) { self.edit().enableTiming(); },
          "Prints the time of each pass to stderr when the pass manager is destroyed.")
      .def(
          "enable_statistics",
          [](Manager &, PassDisplayMode) {
            throw Error(PyExc_NotImplementedError,
                        "this LLVM was built without statistics, so its passes count nothing; "
                        "enable_timing() and enable_ir_printing() show what they do");
          },
          "displayMode"_a = PassDisplayMode::Pipeline,
          "Raises NotImplementedError, since release builds of LLVM keep no statistics.")
      .def("__str__",
           [](const Manager &self) {
             std::string text;
             llvm::raw_string_ostream stream(text);
             self.read().printAsTextualPipeline(stream);
             return text;
           })
      .def_prop_ro("_CAPIPtr",
                   [](nb::pointer_and_handle<Manager> self) {
                     self.p->noteNativePasses();
                     return exportCapsule(self.h, &self.p->edit());
                   })
      .def_static("_CAPICreate", fromCapsule)
      .def("_testing_call_from_workers", &Manager::callFromWorkers)
      .def("_testing_release", [](Manager &self) { self.setDisowned(true); });
}

} // namespace keel
