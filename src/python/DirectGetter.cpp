#include "python/DirectGetter.h"

#include "python/Class.h"

namespace keel {
namespace {

/// What follows the fields of a `property`. It is empty in the copy that `setter()` makes.
struct Extension {
  const DirectGetter *direct;
  PyObject *cls;
  const char *name;
};

Extension &extensionOf(PyObject *property) {
  return *reinterpret_cast<Extension *>(reinterpret_cast<char *>(property) +
                                        PyProperty_Type.tp_basicsize);
}

PyObject *read(PyObject *property, PyObject *self, PyObject *cls) {
  const Extension &extension = extensionOf(property);
  try {
    if (extension.direct && self && self != Py_None)
      if (nb::object result = extension.direct->read(self))
        return result.release().ptr();
  } catch (std::exception &exception) {
    return slotBarrier("", [&] {
      restoreException(exception, callName(extension.cls, extension.name));
      return nb::object();
    });
  }
  return PyProperty_Type.tp_descr_get(property, self, cls);
}

nb::handle createClass() {
  PyType_Slot slots[] = {slot(Py_tp_descr_get, read), {}};
  PyType_Spec spec{"mlir._mlir_libs._mlir.property",
                   static_cast<int>(PyProperty_Type.tp_basicsize + sizeof(Extension)), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
  nb::object cls =
      stealOrThrow(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject *>(&PyProperty_Type)));
  // The class's own docstring would hide that of each property.
  PyDict_DelItemString(reinterpret_cast<PyTypeObject *>(cls.ptr())->tp_dict, "__doc__");
  return cls.release();
}

} // namespace

nb::object makeProperty(nb::handle cls, const char *name, const DirectGetter *direct,
                        nb::handle getter, nb::handle setter) {
  static nb::handle propertyClass = createClass();
  // Without a docstring, `property` would have nanobind render one at import.
  nb::object property = propertyClass(getter, setter, nb::none(), "");
  extensionOf(property.ptr()) = {direct, cls.ptr(), name};
  return property;
}

} // namespace keel
