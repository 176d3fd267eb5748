// passmanager.PassManager.

#include "passes/Bindings.h"
#include "passes/Manager.h"
#include "passes/Owners.h"
#include "passes/Pipeline.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using OptionalText = std::optional<std::string>;

std::unique_ptr<PassManager> createPassManager(Context &context, StringRef anchor) {
  return std::make_unique<PassManager>(context.get(), anchor.empty() ? "any" : anchor);
}

Manager *parse(StringRef pipeline, DefaultContext given) {
  Context &context = *given;
  auto manager = std::make_unique<Manager>(context, createPassManager(context, ""));
  manager->addText(pipeline,
                   [](OpPassManager &passes, StringRef text) { passes = parsePipeline(text); });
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
          "add", [](Manager &self, StringRef pipeline) { self.addText(pipeline, appendPipeline); },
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
                     return exportCapsule(self.h, &self.p->share());
                   })
      .def_static("_CAPICreate", fromCapsule)
      .def("_testing_call_from_workers", &Manager::callFromWorkers)
      .def("_testing_release", [](Manager &self) { self.setDisowned(true); });
}

} // namespace keel
