#include "python/Class.h"

#include "llvm/Support/Allocator.h"
#include "llvm/Support/StringSaver.h"

#include <structmember.h>

namespace keel {
namespace {

struct StaticProperty {
  nb::object getter;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(getter.ptr());
    return 0;
  }
};

PyObject *readStaticProperty(PyObject *self, PyObject *, PyObject *) {
  return PyObject_CallNoArgs(payloadOf<StaticProperty>(self).getter.ptr());
}

PyObject *readClassOnlyMethod(PyObject *self, PyObject *instance, PyObject *cls) {
  if (!instance)
    return PyClassMethod_Type.tp_descr_get(self, nullptr, cls);
  nb::object inherited = nb::steal(PyObject_GetAttrString(self, "inherited"));
  return inherited ? PyMethod_New(inherited.ptr(), instance) : nullptr;
}

/// Python 3.11 keeps a pointer to a class's name.
const char *keepForever(const llvm::Twine &text) {
  static auto *names = new llvm::BumpPtrAllocator;
  return llvm::StringSaver(*names).save(text).data();
}

} // namespace

Class Class::create(nb::handle scope, const char *name, const ClassOptions &options, size_t size,
                    llvm::ArrayRef<PyType_Slot> memorySlots) {
  llvm::SmallVector<PyType_Slot> slots(options.slots);
  auto addDefault = [&](PyType_Slot added) {
    if (llvm::none_of(slots, [&](PyType_Slot given) { return given.slot == added.slot; }))
      slots.push_back(added);
  };
  llvm::for_each(memorySlots, addDefault);
  if (options.open)
    addDefault(slot(Py_tp_new, PyType_GenericNew));
  if (options.doc)
    addDefault({Py_tp_doc, const_cast<char *>(options.doc)});
  slots.push_back({});

  // A subclass of a class that is not open can hold static helpers, but has no instances.
  unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE |
                   (options.open ? 0 : Py_TPFLAGS_DISALLOW_INSTANTIATION);
  nb::str module =
      scope ? nb::str(scope.attr(PyModule_Check(scope.ptr()) ? "__name__" : "__module__"))
            : nb::str("mlir._mlir_libs._mlir");
  PyType_Spec spec{keepForever(llvm::Twine(module.c_str()) + "." + name), static_cast<int>(size), 0,
                   flags, slots.data()};
  nb::object cls =
      stealOrThrow(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject *>(options.base)));
  if (scope)
    scope.attr(name) = cls;
  return Class(reinterpret_cast<PyTypeObject *>(cls.release().ptr()));
}

void atInterpreterExit(void (*cleanUp)()) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(cleanUp));
}

Class &Class::set(const char *name, nb::handle value) {
  object().attr(name) = value;
  return *this;
}

Class &Class::makeGeneric() {
  static PyMethodDef method{"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, nullptr};
  return set(method.ml_name, stealOrThrow(PyDescr_NewClassMethod(type, &method)));
}

Class &Class::setClassOnlyMethod(const char *name, nb::handle function) {
  static PyType_Slot slots[] = {slot(Py_tp_descr_get, readClassOnlyMethod), {}};
  static PyType_Spec spec{"mlir._mlir_libs._mlir.class_only_method", 0, 0, Py_TPFLAGS_DEFAULT,
                          slots};
  static nb::handle descriptorClass =
      stealOrThrow(
          PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject *>(&PyClassMethod_Type)))
          .release();
  nb::object descriptor = descriptorClass(function);
  descriptor.attr("inherited") = object().attr(name);
  return set(name, descriptor);
}

Class &Class::registerAs(const char *name) {
  nb::module_::import_("_collections_abc").attr(name).attr("register")(object());
  return *this;
}

Class &Class::borrowFrom(const char *name, llvm::ArrayRef<const char *> methods) {
  nb::object mixin = nb::module_::import_("_collections_abc").attr(name);
  for (const char *method : methods)
    set(method, mixin.attr(method));
  return *this;
}

Class &Class::setStaticProperty(const char *name, nb::handle getter) {
  static PyMemberDef members[] = {
      {"fget", T_OBJECT, offsetof(Instance<StaticProperty>, payload), READONLY, nullptr}, {}};
  if (!classOf<StaticProperty>)
    create<StaticProperty>(
        {}, "static_property",
        {.slots = {slot(Py_tp_descr_get, readStaticProperty), {Py_tp_members, members}}});
  return set(name, instantiate(classOf<StaticProperty>, StaticProperty{nb::borrow(getter)}));
}

} // namespace keel
