// The base class of mlir.execution_engine.ExecutionEngine, which adds what concerns ctypes.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "jit/Bindings.h"
#include "jit/runtime/Engine.h"
#include "jit/runtime/WithoutGil.h"
#include "python/Bytes.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

using namespace nanobind::literals;

namespace keel {
namespace {

using jit::Engine;
using Path = std::filesystem::path;

constexpr const char *capsuleName = "mlir.execution_engine.ExecutionEngine._CAPIPtr";

/// What one pointer of a packed call points to: its kind, its size, and for a pointer to a memref
/// descriptor that descriptor's size.
using Slot = std::tuple<std::string, size_t, size_t>;

Slot describe(llvm::Type *type, const llvm::DataLayout &layout, const llvm::Argument *argument) {
  size_t pointee = 0;
  if (argument && type->isPointerTy() && argument->hasOneUse()) {
    const llvm::User *user = *argument->user_begin();
    if (llvm::getLoadStorePointerOperand(user) == argument)
      if (llvm::Type *accessed = llvm::getLoadStoreType(user); accessed->isStructTy())
        pointee = layout.getTypeStoreSize(accessed).getKnownMinValue();
  }
  const char *kind = type->isPointerTy()                       ? "pointer"
                     : type->isIntegerTy()                     ? "integer"
                     : type->isFloatTy() || type->isDoubleTy() ? "float"
                                                               : "value";
  return {kind, type->isSized() ? layout.getTypeStoreSize(type).getKnownMinValue() : 0, pointee};
}

bool indexesVector(const llvm::Instruction &instruction) {
  const auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
  llvm::Type *element = address ? address->getSourceElementType() : nullptr;
  while (element && element->isArrayTy())
    element = element->getArrayElementType();
  return element && element->isVectorTy();
}

/// Shared by the Python objects that _CAPICreate makes for one engine.
struct SharedEngine {
  std::unique_ptr<Engine> engine;
  llvm::StringMap<std::vector<Slot>> slots;
  /// Whether the code may have a memref of vectors, whose array has more dimensions than it.
  bool indexesVectors = false;

  SharedEngine() = default;
  SharedEngine(const SharedEngine &) = delete;
  ~SharedEngine() {
    if (engine)
      known().erase(engine->get());
  }

  static std::map<void *, std::weak_ptr<SharedEngine>> &known() {
    static auto *engines = new std::map<void *, std::weak_ptr<SharedEngine>>;
    return *engines;
  }

  void noteSlots(llvm::Module &module) {
    for (llvm::Function &function : module) {
      indexesVectors = indexesVectors || llvm::any_of(llvm::instructions(function), indexesVector);
      if (function.isDeclaration() || !function.getName().starts_with("_mlir_ciface_"))
        continue;
      std::vector<Slot> &list = slots[function.getName()];
      for (llvm::Argument &argument : function.args())
        list.push_back(describe(argument.getType(), module.getDataLayout(), &argument));
      if (llvm::Type *result = function.getReturnType(); !result->isVoidTy())
        list.push_back(describe(result, module.getDataLayout(), nullptr));
    }
  }
};

class ExecutionEngine {
public:
  ExecutionEngine(const ModuleRef &module, int optLevel, const std::vector<Path> &sharedLibs,
                  bool enableObjectDump, bool enablePic) {
    if (optLevel < 0 || optLevel > 3)
      throwValueError("opt_level must be 0, 1, 2 or 3, not {0}", optLevel);
    std::vector<std::string> paths;
    paths.reserve(sharedLibs.size());
    for (const Path &path : sharedLibs)
      paths.push_back(std::filesystem::absolute(path));
    Context &context = Context::of(module.op);
    context.loadAllDialects();
    Boundary call(context);
    verifyOrThrow(module.op);
    auto op = mlir::cast<mlir::ModuleOp>(module.get());

    auto made = std::make_shared<SharedEngine>();
    auto noteSlots = [&](llvm::Module &translated) { made->noteSlots(translated); };
    Engine::Options options;
    options.optLevel = optLevel;
    options.sharedLibraries = paths;
    options.objectDump = enableObjectDump;
    options.positionIndependent = enablePic;
    options.beforeOptimizing = noteSlots;
    std::string cause;
    auto create = [&] {
      // Translation edits the module, which the caller may want to use again.
      mlir::OwningOpRef<mlir::ModuleOp> copy = op.clone();
      cause = llvm::toString(Engine::create(*copy, options).moveInto(made->engine));
      return made->engine != nullptr;
    };
    if (!call.run(create, Boundary::Mode::ReleaseGil))
      call.failAs(PyExc_RuntimeError,
                  "Failure while creating the ExecutionEngine. Cause: " + cause);
    call.finish();
    for (const std::string &failure : made->engine->loadFailures())
      if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "ExecutionEngine: cannot load %s",
                           failure.c_str()) < 0)
        throw nb::python_error();
    share(std::move(made));
  }

  explicit ExecutionEngine(nb::handle capsule) {
    void *pointer = capsulePointer(capsule, capsuleName);
    if (auto found = SharedEngine::known().find(pointer); found != SharedEngine::known().end()) {
      shared = found->second.lock();
      return;
    }
    auto adopted = std::make_shared<SharedEngine>();
    adopted->engine = std::make_unique<Engine>(static_cast<mlir::ExecutionEngine *>(pointer));
    share(std::move(adopted));
  }

  nb::object capsule() const { return makeCapsule(checked().engine->get(), capsuleName); }

  /// Leaks the engine and its callbacks, so that a capsule can be their only reference.
  void release() {
    checked();
    new std::shared_ptr(std::move(shared));
    for (nb::object &callback : callbacks)
      callback.inc_ref();
  }

  uintptr_t lookup(llvm::StringRef name) const {
    jit::PackedFunction function = nullptr;
    withEngine([&](Engine &engine) { return engine.lookup(name).moveInto(function); });
    return reinterpret_cast<uintptr_t>(function);
  }

  uintptr_t lookupOrZero(llvm::StringRef name) const {
    jit::PackedFunction function = nullptr;
    withEngine([&](Engine &engine) {
      return llvm::handleErrors(engine.lookup(name).moveInto(function),
                                [](const jit::MissingSymbols &) {});
    });
    return reinterpret_cast<uintptr_t>(function);
  }

  /// Nothing for a function of an engine made through the C API.
  std::optional<std::vector<Slot>> slotsOf(llvm::StringRef name) const {
    auto found = checked().slots.find(name);
    return found == checked().slots.end() ? std::nullopt : std::optional(found->second);
  }

  void define(llvm::StringRef name, nb::object callback) {
    uintptr_t address = 0;
    if (!nb::try_cast(nb::getattr(callback, "value", nb::none()), address) || !address)
      throwWrongType("callback", "a ctypes.c_void_p that is not null", callback);
    auto *pointer = reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
    withEngine([&](Engine &engine) { return engine.define(name, pointer); }, PyExc_ValueError);
    callbacks.push_back(std::move(callback));
  }

  void initialize() const {
    withEngine([](Engine &engine) { return engine.linkConstructors(); });
    Engine &engine = *checked().engine;
    jit::WithoutGil released;
    engine.runConstructors();
  }

  bool indexesVectors() const { return checked().indexesVectors; }

  void
  dumpObject(const Annotated<"str | bytes | os.PathLike[str] | os.PathLike[bytes]"> &file) const {
    nb::object path = nb::module_::import_("os").attr("fsdecode")(file.object);
    std::unique_ptr<llvm::MemoryBuffer> buffer;
    withEngine([&](Engine &engine) { return engine.object().moveInto(buffer); });
    nb::module_::import_("pathlib").attr("Path")(path).attr("write_bytes")(
        toBytes(buffer->getBuffer()));
  }

  static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
      for (const nb::object &callback : nb::inst_ptr<ExecutionEngine>(self)->callbacks)
        Py_VISIT(callback.ptr());
    return 0;
  }

private:
  void share(std::shared_ptr<SharedEngine> made) {
    shared = std::move(made);
    SharedEngine::known()[shared->engine->get()] = shared;
  }

  SharedEngine &checked() const {
    if (!shared)
      throwRuntimeError("the engine has been released");
    return *shared;
  }

  void withEngine(llvm::function_ref<llvm::Error(Engine &)> body,
                  PyObject *type = PyExc_RuntimeError) const {
    Engine &engine = *checked().engine;
    Boundary call;
    std::optional<std::string> failure;
    auto run = [&] {
      if (llvm::Error error = body(engine))
        failure = llvm::toString(std::move(error));
    };
    if (!call.run(run, Boundary::Mode::ReleaseGil))
      call.fail("LLVM cannot compile the module");
    if (failure)
      throw Error(type, *failure);
  }

  /// These outlive the engine, whose global destructors may call them.
  std::vector<nb::object> callbacks;
  std::shared_ptr<SharedEngine> shared;
};

} // namespace

void bindExecutionEngine(nb::module_ &root) {
  nb::module_ module = root.def_submodule("execution_engine");
  static const PyType_Slot slots[] = {slot(Py_tp_traverse, ExecutionEngine::traverse), {}};
  nb::class_<ExecutionEngine>(module, "ExecutionEngine", nb::type_slots(slots))
      .def(nb::init<const ModuleRef &, int, const std::vector<Path> &, bool, bool>(), "module"_a,
           "opt_level"_a = 2, "shared_libs"_a = nb::tuple(), "enable_object_dump"_a = true,
           "enable_pic"_a = false,
           "Compiles a module in the LLVM dialect. Its external symbols come from\n"
           "register_runtime, shared_libs, MLIR's runner libraries or the process, in that order.")
      .def("raw_lookup", &ExecutionEngine::lookupOrZero, "func_name"_a,
           "The address of the packed form of a function, or 0 if there is none to call.")
      .def("raw_register_runtime", &ExecutionEngine::define, "name"_a, "callback"_a,
           "Defines the symbol `name` as the address in a ctypes.c_void_p.")
      .def("initialize", &ExecutionEngine::initialize, "Runs the module's global constructors.")
      .def("_lookup", &ExecutionEngine::lookup, "func_name"_a)
      .def("dump_to_object_file", &ExecutionEngine::dumpObject, "file_name"_a,
           "Writes the machine code as an object file.")
      .def_prop_ro("_indexes_vectors", &ExecutionEngine::indexesVectors)
      .def("_slots", &ExecutionEngine::slotsOf, "func_name"_a)
      .def("_testing_release", &ExecutionEngine::release)
      .def_prop_ro("_CAPIPtr", &ExecutionEngine::capsule)
      .def_static(
          "_CAPICreate", [](nb::handle capsule) { return new ExecutionEngine(capsule); },
          "capsule"_a);
}

} // namespace keel
