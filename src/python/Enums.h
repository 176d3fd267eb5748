// Enum classes whose members are read as quickly as any class attribute.

#pragma once

#include "python/Errors.h"

namespace keel {

inline PyObject *readEnumAttribute(PyObject *cls, PyObject *name) {
  auto *type = reinterpret_cast<PyTypeObject *>(cls);
  PyObject *found = PyUnicode_CheckExact(name) ? _PyType_Lookup(type, name) : nullptr;
  bool isMember = found && Py_IS_TYPE(found, type) && !type->tp_descr_get;
  return isMember ? Py_NewRef(found) : PyType_Type.tp_getattro(cls, name);
}

/// enum.EnumType without its `__getattr__`, which members do not need, and which on Python 3.11
/// triples the time that reading one takes.
inline nb::handle quickEnumType() {
  static nb::handle metaclass = [] {
    nb::object base = nb::module_::import_("enum").attr("EnumType");
    nb::dict members;
    members["__module__"] = "mlir._mlir_libs._mlir";
    nb::handle created = base.type()("_EnumType", nb::make_tuple(base), members).release();
    reinterpret_cast<PyTypeObject *>(created.ptr())->tp_getattro = readEnumAttribute;
    return created;
  }();
  return metaclass;
}

} // namespace keel
