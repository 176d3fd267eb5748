// mlir.jit.compile and the objects that it returns.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "jit/Bindings.h"
#include "jit/bindings/Arrays.h"
#include "jit/bindings/Function.h"
#include "jit/lowering/Lowering.h"
#include "jit/runtime/Pool.h"
#include "passes/Registration.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

using namespace nanobind::literals;

namespace keel::jit {
namespace {

struct Kernels {
  nb::dict functions;
  nb::dict stages;

  [[noreturn]] void throwUnknown(PyObject *type, llvm::StringRef name) const {
    throwError(type, llvm::formatv("the module has no public function '{0}', only {1}", name,
                                   nb::repr(functions.keys()).c_str()));
  }
};

mlir::ModuleOp checkedModule(const OpRef &op, llvm::StringRef argument) {
  auto module = mlir::dyn_cast<mlir::ModuleOp>(op.get());
  if (!module)
    throwValueError("{0} must be a builtin.module, not {1}", argument, op->getName());
  verifyOrThrow(op, (argument + " is not valid").str());
  return module;
}

unsigned checkedThreads(std::optional<int64_t> threads) {
  if (threads && (*threads < 1 || *threads > maxThreads))
    throwValueError("threads must be from 1 to {0}, not {1}", maxThreads, *threads);
  return threads ? *threads : availableCores();
}

llvm::Expected<std::vector<Function>> makeFunctions(Lowered &lowered, unsigned threads) {
  auto names = llvm::map_to_vector(
      lowered.signatures, [](const Signature &each) -> llvm::StringRef { return each.name; });
  auto code = std::make_shared<Code>();
  if (llvm::Error error = generateCode(*lowered.module, names, std::move(lowered.checks),
                                       std::move(lowered.constants))
                              .moveInto(*code))
    return error;
  code->threads = threads;
  std::vector<Function> functions;
  for (auto [signature, entry] : llvm::zip(lowered.signatures, code->entries))
    functions.emplace_back(code, std::move(signature), entry);
  return functions;
}

nb::typed<nb::object, Kernels> compile(const OpOrModule &source,
                                       const std::optional<OpOrModule> &schedule,
                                       std::optional<int64_t> threads) {
  unsigned numThreads = checkedThreads(threads);
  importNumPy();
  Context &context = Context::of(source.op);
  if (schedule)
    checkSameContext(context, schedule->op, "schedule");
  context.loadAllDialects();
  registerPassesOnce();
  Boundary call(context);
  mlir::ModuleOp module = checkedModule(source.op, "module");
  mlir::ModuleOp transforms = schedule ? checkedModule(schedule->op, "schedule") : nullptr;

  std::optional<std::vector<Function>> functions;
  std::vector<std::pair<std::string, std::string>> stages;
  auto translate = [&] {
    std::optional<Lowered> lowered = lower(module, transforms);
    if (!lowered)
      return false;
    stages = std::move(lowered->stages);
    if (llvm::Error error = makeFunctions(*lowered, numThreads).moveInto(functions))
      mlir::emitError(lowered->module->getLoc(), llvm::toString(std::move(error)));
    return functions.has_value();
  };
  call.finish(call.run(translate, Boundary::Mode::ReleaseGil), "Cannot compile the module");

  Kernels kernels;
  for (auto &[name, text] : stages)
    kernels.stages[name.c_str()] = toPython(llvm::StringRef(text));
  for (Function &function : *functions) {
    nb::object name = toPython(llvm::StringRef(function.getSignature().name));
    kernels.functions[name] = nb::cast(std::move(function));
  }
  nb::dict byName = kernels.functions;
  nb::object result = nb::cast(std::move(kernels));
  // In the instance's dict, Python finds a function without a call to __getattr__.
  nb::borrow<nb::dict>(result.attr("__dict__")).update(byName);
  return result;
}

PyObject *callFunction(PyObject *self, PyObject *arguments, PyObject *keywords) {
  if (!nb::inst_ready(self))
    return PyErr_Format(PyExc_TypeError, "a Function comes only from mlir.jit.compile");
  const Function &function = *nb::inst_ptr<Function>(self);
  return slotBarrier(function.getSignature().name, [&] {
    if (keywords && PyDict_GET_SIZE(keywords) != 0)
      throwTypeError("arguments are passed by position only");
    return function.call({PySequence_Fast_ITEMS(arguments), size_t(PyTuple_GET_SIZE(arguments))});
  });
}

void bindFunction(nb::module_ &module) {
  static const PyType_Slot slots[] = {slot(Py_tp_call, callFunction), {}};
  nb::class_<Function>(module, "Function", nb::type_slots(slots), nb::is_final(),
                       "A compiled function. It keeps its code alive, and needs no context.")
      .def_prop_ro("name", [](const Function &self) { return self.getSignature().name; })
      .def("__repr__", [](const Function &self) {
        const Signature &signature = self.getSignature();
        return "<mlir.jit.Function " + signature.name + signature.spelling + ">";
      });
}

void bindKernels(nb::module_ &module) {
  auto finder = [](PyObject *error) {
    return [error](const Kernels &self, llvm::StringRef name) -> nb::typed<nb::object, Function> {
      nb::object function = self.functions.get(toPython(name), nb::none());
      if (function.is_none())
        self.throwUnknown(error, name);
      return function;
    };
  };
  nb::class_<Kernels>(module, "Kernels", nb::dynamic_attr(), nb::is_final(),
                      "The public functions of a compiled module, as attributes and by name.")
      .def_prop_ro(
          "stages",
          [](const Kernels &self) -> nb::typed<nb::dict, nb::str, nb::str> {
            return nb::steal<nb::dict>(stealOrThrow(PyDict_Copy(self.stages.ptr())).release());
          },
          "The IR after each step of the lowering, by the step's name.")
      .def("__getattr__", finder(PyExc_AttributeError), "name"_a)
      .def("__getitem__", finder(PyExc_KeyError), "name"_a)
      .def("__len__", [](const Kernels &self) { return self.functions.size(); })
      .def("__iter__",
           [](const Kernels &self) -> nb::typed<nb::iterator, nb::str> {
             return nb::iter(self.functions);
           })
      .def("__repr__", [](const Kernels &self) {
        return nb::str("<mlir.jit.Kernels {}>").format(self.functions.keys());
      });
}

} // namespace
} // namespace keel::jit

void keel::bindJit(nb::module_ &root) {
  nb::module_ module = root.def_submodule("jit");
  jit::bindFunction(module);
  jit::bindKernels(module);
  module.def(
      "compile", jit::compile, "module"_a, nb::kw_only(), "schedule"_a = nb::none(),
      "threads"_a = nb::none(),
      "Compiles the public functions of `module` for this processor, and leaves the module\n"
      "as it was. `schedule` is a transform module to apply in place of the default one.\n"
      "A call uses up to `threads` threads: by default, as many as the process may use cores.");
}
