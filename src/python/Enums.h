// Enum classes whose members are read as quickly as any class attribute.

#pragma once

#include "python/Errors.h"

namespace keel {

/// enum.EnumType without its `__getattr__`, which members do not need, and which on Python 3.11
/// triples the time that reading one takes.
inline nb::handle quickEnumType() {
  static nb::handle metaclass = [] {
    nb::object base = nb::module_::import_("enum").attr("EnumType");
    nb::dict members;
    members["__module__"] = "mlir._mlir_libs._mlir";
    nb::handle created = base.type()("_EnumType", nb::make_tuple(base), members).release();
    reinterpret_cast<PyTypeObject *>(created.ptr())->tp_getattro = PyType_Type.tp_getattro;
    return created;
  }();
  return metaclass;
}

} // namespace keel
