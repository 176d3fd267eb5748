// mlir.jit.compile and load, and the objects that they return.

#include "jit/Bindings.h"
#include "jit/bindings/Function.h"
#include "jit/bindings/Storage.h"

#include <nanobind/stl/string.h>

using namespace nanobind::literals;

namespace keel::jit {
namespace {

struct Kernels {
  CompilationRef compilation;
  nb::dict functions;

  [[noreturn]] void throwUnknown(PyObject *type, llvm::StringRef name) const {
    throwError(type, llvm::formatv("the module has no public function '{0}', only {1}", name,
                                   nb::repr(functions.keys()).c_str()));
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(compilation.object().ptr());
    Py_VISIT(functions.ptr());
    return 0;
  }
};

using KernelsObject = nb::typed<nb::object, Kernels>;
using Reduced = Annotated<"tuple[typing.Any, ...]">;

KernelsObject makeKernels(const CompilationRef &compilation) {
  nb::dict functions;
  for (auto [index, signature] : llvm::enumerate(compilation->getProgram().signatures))
    functions[toPython(llvm::StringRef(signature.name))] = Function(compilation, index);
  nb::object result = nb::cast(Kernels{compilation, functions});
  // In the instance's dict, Python finds a function without a call to __getattr__.
  nb::borrow<nb::dict>(result.attr("__dict__")).update(functions);
  return result;
}

KernelsObject compile(const OpOrModule &module, const std::optional<OpOrModule> &schedule,
                      std::optional<int64_t> threads, const SymbolsArgument &symbols,
                      const PathsArgument &sharedLibs, bool profile) {
  return makeKernels(CompilationRef({module.op, schedule ? schedule->op : OpRef(), profile,
                                     Settings(threads, symbols, sharedLibs)}));
}

KernelsObject load(const PathArgument &path, std::optional<int64_t> threads,
                   const SymbolsArgument &symbols, const PathsArgument &sharedLibs) {
  return makeKernels(
      CompilationRef({loadProgram(toPath(path.object)), Settings(threads, symbols, sharedLibs)}));
}

nb::object inPython(const char *name) { return nb::module_::import_("mlir.jit").attr(name); }

Annotated<"mlir.jit.Profile"> readProfile(const Kernels &kernels, bool reset) {
  const Program &program = kernels.compilation->getProgram();
  if (!program.source.isProfiled)
    throwRuntimeError("the kernels were compiled without profile=True");
  auto take = [&](std::atomic<int64_t> &count) { return reset ? count.exchange(0) : count.load(); };
  nb::list rows;
  for (auto [index, timed] : llvm::enumerate(program.timedOps)) {
    nb::list ops;
    for (const SourceOp &op : timed)
      ops.append(nb::make_tuple(Text{op.name}, Text{op.file}, op.line));
    Timer &timer = kernels.compilation->getTimers()[index];
    rows.append(nb::make_tuple(ops, take(timer.nanoseconds), take(timer.runs)));
  }
  return {inPython("_profile")(rows)};
}

/// A callback in `symbols` may refer to the kernels that call it.
template <typename T>
int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (PyObject **members = _PyObject_GetDictPtr(self))
    Py_VISIT(*members);
  return nb::inst_ready(self) ? nb::inst_ptr<T>(self)->traverse(visit, arg) : 0;
}

/// As with Python's own functions, a copy is the object itself.
template <typename T>
void addCopies(nb::class_<T> &cls) {
  using Self = nb::pointer_and_handle<T>;
  cls.def("__copy__", [](Self self) { return SelfObject{nb::borrow(self.h)}; })
      .def(
          "__deepcopy__", [](Self self, nb::handle) { return SelfObject{nb::borrow(self.h)}; },
          "memo"_a.none());
}

/// Pickle writes an object once, so functions that shared their code share it again when loaded.
void bindCompilation(nb::module_ &module) {
  static const PyType_Slot slots[] = {slot(Py_tp_traverse, traverse<Compilation>), {}};
  nb::class_<Compilation>(module, "_Compilation", nb::type_slots(slots), nb::is_final(),
                          "The code that the functions of one module share.")
      .def("__reduce__",
           [](const Compilation &self) {
             return Reduced{nb::make_tuple(inPython("_restore"), pickleState(self))};
           })
      .def_static(
          "unpickle",
          [](const nb::bytes &stored, const PathsArgument &sharedLibs,
             std::optional<int64_t> threads) {
            return Compilation(unpickleProgram(stored),
                               Settings(threads, {nb::none()}, sharedLibs));
          },
          "stored"_a, "shared_libs"_a, "threads"_a.none())
      .def("kernels", [](nb::pointer_and_handle<Compilation> self) {
        return makeKernels(CompilationRef(self));
      });
}

PyObject *callFunction(PyObject *self, PyObject *arguments, PyObject *keywords) {
  if (!nb::inst_ready(self))
    return PyErr_Format(PyExc_TypeError, "a Function comes only from mlir.jit.compile");
  return PyVectorcall_Call(self, arguments, keywords);
}

/// Spares each call a tuple. Where an instance is not ready, its pointer is null.
void enableVectorcall(nb::handle cls) {
  nb::object blank = nb::inst_alloc(cls);
  auto *type = reinterpret_cast<PyTypeObject *>(cls.ptr());
  type->tp_vectorcall_offset =
      reinterpret_cast<const char *>(&nb::inst_ptr<Function>(blank)->vectorcall) -
      reinterpret_cast<char *>(blank.ptr());
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

void bindFunction(nb::module_ &module) {
  static const PyType_Slot slots[] = {
      slot(Py_tp_call, callFunction), slot(Py_tp_traverse, traverse<Function>), {}};
  nb::class_<Function> cls(module, "Function", nb::type_slots(slots), nb::is_final(),
                           "A compiled function. It keeps its code alive, and needs no context.");
  cls.def_prop_ro("name", [](const Function &self) { return Text{self.getSignature().name}; })
      .def(
          "export",
          [](const Function &self, const PathArgument &path, const std::optional<std::string> &name,
             const std::string &cpu) {
            return exportTo(*self.getCompilation(), self.getIndex(), toPath(path.object), name,
                            cpu);
          },
          "path"_a, nb::kw_only(), "name"_a = nb::none(), "cpu"_a = "native",
          "Writes the function as an object file, and a C header beside it. Returns its name in\n"
          "C, which unless it is given is made of the file's and the function's.")
      .def("__reduce__",
           [](const Function &self) {
             return Reduced{nb::make_tuple(
                 inPython("_select"),
                 nb::make_tuple(self.getCompilation().object(), Text{self.getSignature().name}))};
           })
      .def("__repr__", [](const Function &self) {
        const Signature &signature = self.getSignature();
        return Text{"<mlir.jit.Function " + signature.name + signature.spelling + ">"};
      });
  addCopies(cls);
  enableVectorcall(cls);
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
  static const PyType_Slot slots[] = {slot(Py_tp_traverse, traverse<Kernels>), {}};
  nb::class_<Kernels> cls(module, "Kernels", nb::dynamic_attr(), nb::type_slots(slots),
                          nb::is_final(),
                          "The public functions of a compiled module, as attributes and by name.");
  cls.def_prop_ro(
         "stages",
         [](const Kernels &self) -> nb::typed<nb::dict, nb::str, nb::str> {
           nb::dict stages;
           for (const auto &[name, text] : self.compilation->getStages())
             stages[name.c_str()] = toPython(llvm::StringRef(text));
           return stages;
         },
         "The IR after each step of the lowering, by the step's name. The first read lowers the\n"
         "module again.")
      .def(
          "save",
          [](const Kernels &self, const PathArgument &path) {
            saveProgram(self.compilation->getProgram(), toPath(path.object));
          },
          "path"_a, "Writes the code and its IR to a file for `load`, all at once or not at all.")
      .def("profile", readProfile, nb::kw_only(), "reset"_a = false,
           "The time that each op has taken in all calls so far, or since the last `reset`. The\n"
           "kernels must have been compiled with `profile=True`.")
      .def("__reduce__",
           [](const Kernels &self) {
             return Reduced{nb::make_tuple(inPython("_select"),
                                           nb::make_tuple(self.compilation.object(), nb::none()))};
           })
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
  addCopies(cls);
}

} // namespace
} // namespace keel::jit

void keel::bindJit(nb::module_ &root) {
  nb::module_ module = root.def_submodule("jit");
  jit::bindFunction(module);
  jit::bindKernels(module);
  jit::bindCompilation(module);
  module.def(
      "compile", jit::compile, "module"_a, nb::kw_only(), "schedule"_a = nb::none(),
      "threads"_a = nb::none(), "symbols"_a = nb::none(), "shared_libs"_a = nb::tuple(),
      "profile"_a = false,
      "Compiles the public functions of `module` for this processor, and leaves the module\n"
      "as it was. `schedule` is a transform module to apply in place of the default one.\n"
      "A call uses up to `threads` threads: by default, as many as the process may use cores.\n"
      "External functions come from `symbols`, which maps names to addresses or to functions of\n"
      "ctypes or cffi, then from `shared_libs`, and then from the process. With `profile`, the\n"
      "code measures the time of each op.");
  module.def(
      "load", jit::load, "path"_a, nb::kw_only(), "threads"_a = nb::none(),
      "symbols"_a = nb::none(), "shared_libs"_a = nb::tuple(),
      "Reads what `Kernels.save` wrote, and compiles it again if another build of Keel made\n"
      "it, or made it for another processor. The file holds code: load only what you trust.\n"
      "The other arguments are those of `compile`.");
}
