#include "python/QuickMethod.h"

namespace keel {
namespace {

struct QuickMethod {
  /// A method descriptor.
  nb::object plain;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(plain.ptr());
    return 0;
  }
};

struct BoundMethod {
  vectorcallfunc vectorcall;
  const PyMethodDef *definition;
  nb::object self;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(self.ptr());
    return 0;
  }
};

PyObject *callBound(PyObject *bound, PyObject *const *args, size_t count, PyObject *keywords) {
  const auto &[vectorcall, definition, self] = payloadOf<BoundMethod>(bound);
  auto function =
      reinterpret_cast<FastFunction *>(reinterpret_cast<void (*)()>(definition->ml_meth));
  return function(self.ptr(), args, PyVectorcall_NARGS(count), keywords);
}

PyObject *bind(PyObject *method, PyObject *self, PyObject *cls) {
  PyObject *plain = payloadOf<QuickMethod>(method).plain.ptr();
  if (!self || !PyObject_TypeCheck(self, PyDescr_TYPE(plain)))
    return PyMethodDescr_Type.tp_descr_get(plain, self, cls);
  const PyMethodDef *definition = reinterpret_cast<PyMethodDescrObject *>(plain)->d_method;
  return slotBarrier("__get__", [&] {
    return instantiate(classOf<BoundMethod>, BoundMethod{callBound, definition, nb::borrow(self)});
  });
}

void createClasses() {
  Class::create<QuickMethod>({}, "quick_method", {.slots = {slot(Py_tp_descr_get, bind)}});
  PyTypeObject *bound = Class::create<BoundMethod>({}, "bound_method",
                                                   {.slots = {slot(Py_tp_call, PyVectorcall_Call)}})
                            .pointer();
  bound->tp_vectorcall_offset = offsetof(Instance<BoundMethod>, payload);
  bound->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

} // namespace

void addQuickMethod(Class cls, const char *name, FastFunction *function) {
  if (!classOf<QuickMethod>)
    createClasses();
  // Like the class, this lives as long as the process.
  auto *definition =
      new PyMethodDef{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
                      METH_FASTCALL | METH_KEYWORDS, nullptr};
  QuickMethod method{stealOrThrow(PyDescr_NewMethod(cls.pointer(), definition))};
  cls.set(name, instantiate(classOf<QuickMethod>, std::move(method)));
}

} // namespace keel
