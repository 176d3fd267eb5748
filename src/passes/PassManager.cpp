// passmanager.PassManager.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Instrumentation.h"
#include "passes/Interruption.h"
#include "passes/NamedPasses.h"
#include "passes/Owners.h"
#include "passes/Pipeline.h"
#include "passes/PythonPass.h"
#include "passes/Registration.h"
#include "passes/Reproducer.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

#include <unistd.h>

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using OptionalText = std::optional<std::string>;
using Hook = std::optional<nb::typed<nb::callable, nb::object(nb::str, AsOperation)>>;

/// A thread, and the process that it is in.
struct Runner {
  std::thread::id thread = std::this_thread::get_id();
  pid_t process = getpid();
};

class Manager {
public:
  Manager(Context &context, std::unique_ptr<PassManager> passes)
      : contextObject(nb::borrow(context.object())), context(context), passes(std::move(passes)),
        onlyPython(this->passes->empty()), progress(instrument<Progress>()) {
    makeInterruptible(*this->passes);
  }
  Manager(const Manager &) = delete;
  ~Manager() {
    if (disowned)
      std::ignore = passes.release();
  }

  /// A pass manager belongs to Python until `_testing_release`, and again after `_CAPICreate`.
  void setDisowned(bool value) {
    if (value && hasCallbacks())
      throwValueError("a pass manager with Python passes or instrumentations cannot be given away");
    disowned = value;
  }

  /// Waits for a run on another thread.
  PassManager &read() const { return context.get(), *passes; }

  /// Also waits for the ends of a run, at which the context is open. A function of the user's may
  /// itself be waiting for this thread, so a run that has one is not waited for.
  PassManager &edit() const {
    while (read(), runner) {
      if (hasCallbacks() || runner->thread == std::this_thread::get_id() ||
          runner->process != getpid() || !Py_IsInitialized())
        throwRuntimeError("the pass manager is running");
      nb::module_::import_("time").attr("sleep")(0.001);
    }
    return *passes;
  }

  void enableVerifier(bool enable) {
    edit().enableVerifier(enable);
    verifies = enable;
  }

  void noteNativePasses() { onlyPython = false; }
  void callFromWorkers() { ordered = false; }

  /// Calls `parse` on the pipeline.
  void addText(function_ref<void(OpPassManager &)> parse) {
    PassManager &target = edit();
    HostScope scope(host);
    // Parsing may make Python passes and then fail.
    auto undo = llvm::scope_exit([&, had = host.hasPythonPasses] { host.hasPythonPasses = had; });
    parse(target);
    undo.release();
    noteNativePasses();
  }

  void addPython(nb::handle callable, PassDescription description) {
    OpPassManager *parent = &edit();
    hold(callable);
    std::optional<StringRef> anchor = parent->getOpName();
    if (anchor && !description.opName.empty() && *anchor != description.opName)
      parent = &parent->nest(description.opName);
    parent->addPass(createPythonPass([callable] { return nb::borrow(callable); },
                                     std::make_shared<PassDescription>(std::move(description)),
                                     &host));
  }

  void addInstrumentation(const Hook &beforePass, const Hook &afterPass, const Hook &afterFailure) {
    if (!beforePass && !afterPass && !afterFailure)
      throwTypeError("give at least one of before_pass, after_pass and after_failure");
    PassManager &target = watch();
    auto held = [&](const Hook &hook) { return hook ? hold(*hook) : nb::handle(); };
    addHooks(target, {held(beforePass), held(afterPass), held(afterFailure)}, host);
  }

  /// The pipeline, for an instrumentation that reads the IR. Runs then keep to one thread: it would
  /// read what others are changing, under a lock that they need.
  PassManager &watch() {
    PassManager &result = edit();
    isWatched = true;
    return result;
  }

  void enableTiming() {
    PassManager &target = edit();
    if (!timing)
      timing = &Timing::addTo(target);
  }

  void enableReproducer(std::string path) {
    watch();
    if (!reproducer)
      reproducer = &instrument<Reproducer>();
    reproducer->setPath(std::move(path));
  }

  void run(const OpRef &op) {
    checkSameContext(context, op, "the operation");
    // Passes such as transform-interpreter look up others by name.
    registerPassesOnce();
    edit();
    // Before anything that can let another thread in.
    llvm::SaveAndRestore<std::optional<Runner>> claimed(runner, Runner());
    if (crashedThread && (timing || crashedThread != std::this_thread::get_id()))
      throwRuntimeError("the pass manager has crashed in an earlier run; make a new one");
    progress.clear();
    auto dropSnapshot = llvm::scope_exit([&] {
      if (reproducer)
        reproducer->clear();
    });
    try {
      transform(op);
    } catch (nb::python_error &error) {
      nameFailedPass(error);
      throw;
    }
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }

private:
  template <typename Instrumentation>
  Instrumentation &instrument() {
    auto *added = new Instrumentation;
    passes->addInstrumentation(std::unique_ptr<PassInstrumentation>(added));
    return *added;
  }

  bool hasCallbacks() const { return host.hasPythonPasses || !callables.empty(); }

  nb::handle hold(nb::handle callable) {
    if (disowned)
      throwValueError("the pass manager has been given away");
    callables.append(callable);
    return callable;
  }

  void transform(const OpRef &op) {
    bool startsInPython = !passes->empty() && isPythonPass(*passes->begin());
    host.isKnownValid = !startsInPython || isValidQuietly(op);
    host.mayBeUnreadable = !verifies && !onlyPython;
    // Some of MLIR's passes add declarations to the module around their op.
    Transformation run(op, "a pass",
                       onlyPython ? Transformation::Reach::Inside : Transformation::Reach::Beside,
                       startsInPython ? Transformation::Input::Any : Transformation::Input::Valid);
    run.setCulprit([&] { return progress.noteCrash(); });
    findUnverifiedPasses();
    bool succeeded = false;
    {
      llvm::SaveAndRestore running(host.run, &run);
      Operation *target = op.get();
      auto noteCrash = llvm::scope_exit([&] {
        if (run.crash() && (isWatched || timing))
          crashedThread = std::this_thread::get_id();
      });
      bool serial = isWatched || (ordered && host.hasPythonPasses);
      succeeded = run.execute(serial ? Boundary::Mode::ReleaseGil : Boundary::Mode::Parallel, [&] {
        if (reproducer)
          reproducer->start(target, verifies);
        return timing ? timing->run(*passes, target) : passes->run(target);
      });
    }
    if (succeeded && verifies)
      noteVerified(op);
    else if (succeeded)
      run.makeReadable();
    run.finish(succeeded, "Failure while executing pass pipeline");
  }

  /// The message and the diagnostics stay as upstream has them.
  void nameFailedPass(const nb::python_error &error) {
    const std::optional<Progress::Failure> &failure = progress.failure();
    nb::object cls = nb::module_::import_("mlir._mlir_libs._errors").attr("MLIRError");
    if (!failure || !error.matches(cls) || !error.value().attr("failed_pass").is_none())
      return;
    nb::list lines;
    if (!failure->isCrash)
      lines.append(
          Text{llvm::formatv("The pass '{0}' failed on {1}.", failure->pass, failure->op)});
    if (reproducer)
      lines.append(Text{reproducer->write(context)});
    error.value().attr("failed_pass") = Text{failure->pass};
    error.value().attr("_closing_lines") = lines;
  }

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

std::unique_ptr<PassManager> createPassManager(Context &context, StringRef anchor) {
  return std::make_unique<PassManager>(context.get(), anchor.empty() ? "any" : anchor);
}

Manager *parse(StringRef pipeline, DefaultContext given) {
  Context &context = *given;
  auto manager = std::make_unique<Manager>(context, createPassManager(context, ""));
  manager->addText([&](OpPassManager &passes) { passes = parsePipeline(pipeline); });
  return manager.release();
}

void makeDirectories(const std::filesystem::path &directory) {
  nb::module_::import_("os").attr("makedirs")(directory, "exist_ok"_a = true);
}

void enableReproducer(Manager &self, const std::filesystem::path &path) {
  // The working directory may change before a pass fails.
  auto absolute =
      nb::cast<std::filesystem::path>(nb::module_::import_("os.path").attr("abspath")(path));
  if (std::error_code ignored; std::filesystem::is_directory(absolute, ignored))
    throwValueError("path must name a file, but {0} is a directory", absolute.native());
  makeDirectories(absolute.parent_path());
  self.enableReproducer(absolute.native());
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

  if (!directory || directory->empty())
    return printToStderr(
        self.watch(), beforeAll, afterAll,
        PassManager::IRPrinterConfig(moduleScope, afterChange, afterFailure, flags));
  // MLIR would only grumble on stderr about a directory that it cannot make.
  makeDirectories(*directory);
  self.watch().enableIRPrintingToFileTree(
      [=](Pass *, Operation *) { return beforeAll; }, [=](Pass *, Operation *) { return afterAll; },
      moduleScope, afterChange, afterFailure, directory->native(), flags);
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
            self.addText([&](OpPassManager &passes) { appendPipeline(passes, pipeline); });
          },
          "pipeline"_a, "Appends passes given as text, such as 'cse,func.func(canonicalize)'.")
      .def("add", addPython, "run"_a, "name"_a = nb::none(), "argument"_a.none() = "",
           "description"_a.none() = "", "op_name"_a.none() = "",
           "Appends `run(op, pass_)` as a pass. If `op_name` is not the anchor, it runs on each "
           "such op directly inside the anchor.")
      .def(
          "run", [](Manager &self, const OpOrModule &operation) { self.run(operation.op); },
          "operation"_a,
          "Runs the pipeline. Raises MLIRError, with the name of the pass, if one fails.")
      .def("add_instrumentation", &Manager::addInstrumentation, "before_pass"_a = nb::none(),
           "after_pass"_a = nb::none(), "after_failure"_a = nb::none(),
           "Has functions of `(name, op)` called around each pass. They can read the IR, but not "
           "change it.")
      .def("enable_reproducer", enableReproducer, "path"_a,
           "Has a pass that fails or crashes leave its input and options in the file `path`, for "
           "`mlir-opt --run-reproducer`.")
      .def("enable_verifier", &Manager::enableVerifier, "enable"_a,
           "Sets whether the IR is verified after each pass, as it is at first.")
      .def("enable_ir_printing", enableIRPrinting, "print_before_all"_a = false,
           "print_after_all"_a = true, "print_module_scope"_a = false,
           "print_after_change"_a = false, "print_after_failure"_a = false,
           "large_elements_limit"_a = nb::none(), "large_resource_limit"_a = nb::none(),
           "enable_debug_info"_a = false, "print_generic_op_form"_a = false,
           "tree_printing_dir_path"_a = nb::none(),
           "Prints the IR around each pass, to sys.stderr or to files in a directory.")
      .def("enable_timing", &Manager::enableTiming,
           "Prints the time of each pass to sys.stderr at the end of each run.")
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
