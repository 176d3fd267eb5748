// ir.Module.

#include "context/Boundary.h"
#include "ir/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ir/Source.h"

#include "llvm/Support/MemoryBuffer.h"

#include <structmember.h>

using namespace mlir;

namespace keel {
namespace {

constexpr const char *capsuleName = "mlir.ir.Module._CAPIPtr";

/// An op has at most one ir.Module.
struct LiveModules : Context::State {
  llvm::DenseMap<const Watch *, PyObject *> objects;
};

void forget(nb::handle module) {
  if (const OpRef &op = payloadOf<ModuleRef>(module).op)
    Context::of(op).state<LiveModules>().objects.erase(&op.getWatch());
}

void deallocate(PyObject *self) {
  forget(self);
  Class::deallocate<ModuleRef>(self);
}

PyObject *compare(PyObject *self, PyObject *other, int operation) {
  const auto *module = payloadIf<ModuleRef>(other, classes.module);
  if (!module)
    Py_RETURN_NOTIMPLEMENTED;
  return equalityResult(payloadOf<ModuleRef>(self).op == module->op, operation);
}

Py_hash_t hash(PyObject *self) { return hashAddress(payloadOf<ModuleRef>(self).op.address()); }

ModuleRef parseFile(const Annotated<"str | os.PathLike[str]"> &path, DefaultContext context) {
  PyObject *encoded = nullptr;
  if (!PyUnicode_FSConverter(path.object.ptr(), static_cast<void *>(&encoded)))
    throw nb::python_error();
  std::string name = nb::steal<nb::bytes>(encoded).c_str();
  auto file = llvm::MemoryBuffer::getFile(name, /*IsText=*/false, /*RequiresNullTerminator=*/true,
                                          /*IsVolatile=*/true);
  if (!file) {
    Boundary call(*context);
    call.emitError() << "could not open input file " << name << ": " << file.getError().message();
    call.fail("Unable to parse module assembly");
  }
  return {parseSource(*context, (*file)->getBuffer(), name, /*asModule=*/true)};
}

ModuleRef fromCapsule(nb::handle capsule) {
  auto *op = static_cast<Operation *>(capsulePointer(capsule, capsuleName));
  nb::object keptAlive = Context::wrapForeign(op->getContext(), /*takeOwnership=*/false);
  Context &context = Context::of(op->getContext());
  context.noteSharedWithC();
  OpRef ref(op, context);
  if (ref.tree().root == &ref.getWatch())
    ref.tree().owned = true;
  return {ref};
}

} // namespace

nb::object wrap(ModuleRef module) {
  Watch *watch = &module.op.getWatch();
  auto &live = Context::of(module.op).state<LiveModules>().objects;
  if (PyObject *known = live.lookup(watch))
    return nb::borrow(known);
  watch->tree->isModule |= watch->tree->root == watch;
  nb::object created = instantiate(classes.module, std::move(module));
  live[watch] = created.ptr();
  return created;
}

void bindModule(nb::module_ &ir) {
  static PyMemberDef members[] = {{"__weaklistoffset__", T_PYSSIZET,
                                   sizeof(Instance<ModuleRef>) - sizeof(void *), READONLY, nullptr},
                                  {}};
  Class cls = Class::create<ModuleRef>(ir, "Module",
                                       {.doc = "A top-level builtin.module.",
                                        .slots = {slot(Py_tp_dealloc, deallocate),
                                                  slot(Py_tp_richcompare, compare),
                                                  slot(Py_tp_hash, hash),
                                                  {Py_tp_members, members}}});
  classes.module = cls.pointer();
  cls.staticMethod(
         "create",
         [](DefaultLocation loc) -> ModuleRef {
           Location location = loc.get();
           Context &context = Context::of(location.getContext());
           return {OpRef::adopt(ModuleOp::create(location), context)};
         },
         locationArg())
      .staticMethod(
          "parse",
          [](const SourceText &source, DefaultContext context) -> ModuleRef {
            return {parseSource(*context, textOf(source), "-", /*asModule=*/true)};
          },
          nb::arg("asm"), contextArg(), "Parses and verifies text or bytecode.")
      .staticMethod("parseFile", parseFile, nb::arg("path"), contextArg(),
                    "Parses and verifies a file of text or bytecode.")
      .property("context", [](const ModuleRef &self) { return contextObject(self.op.context()); })
      .property("operation", [](const ModuleRef &self) { return self.get(), AsOperation{self.op}; })
      .property("body",
                [](const ModuleRef &self) {
                  Operation *op = self.get();
                  if (op->getNumRegions() == 0 || op->getRegion(0).empty())
                    throwValueError("the module has lost its block");
                  return BlockRef(&op->getRegion(0).front(), self.op.tree());
                })
      .property("_CAPIPtr",
                [](const ModuleRef &self) {
                  Operation *op = self.get();
                  self.op.context().noteSharedWithC();
                  return makeCapsule(op, capsuleName);
                })
      .staticMethod("_CAPICreate", fromCapsule)
      .method(
          "_clear_mlir_module",
          [](Self<ModuleRef> self) {
            if (isModuleRoot(self->op))
              self->op.tree().owned = false;
            forget(self.object);
            self->op = {};
          },
          "Hands the module over to another extension, which must destroy it.");

  contextClass().def("_get_live_module_count",
                     [](Context &self) { return self.state<LiveModules>().objects.size(); });
}

} // namespace keel
