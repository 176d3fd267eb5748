// Direct CPython entry points for the constructors and properties that frontends call most.
// nanobind's dispatch costs more than these do themselves.

#pragma once

#include "ir/Uniqued.h"
#include "python/RawProperty.h"

namespace keel {

/// Serves the plainest calls, without running Python code. It returns null for all others, and for
/// every error, which the general function then handles.
using FastPath = nb::object (*)(llvm::ArrayRef<PyObject *> arguments);

/// Puts `Call` in front of the static method `name`, which becomes the `__self__` of the new one.
template <PyObject *(*Call)(PyObject *general, PyObject *const *, Py_ssize_t, PyObject *keywords)>
void putInFront(Class &cls, const char *name) {
  nb::object general = cls.object().attr(name);
  static const std::string doc = nb::str(general.attr("__doc__")).c_str();
  static PyMethodDef method{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Call)),
                            METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
  cls.set(name, stealOrThrow(PyCFunction_New(&method, general.ptr())));
}

template <FastPath Fast>
PyObject *tryFastPath(PyObject *general, PyObject *const *args, Py_ssize_t count,
                      PyObject *keywords) {
  return slotBarrier("", [&] {
    nb::object result = keywords ? nb::object() : Fast({args, size_t(count)});
    return result ? result : nb::steal(PyObject_Vectorcall(general, args, count, keywords));
  });
}

template <FastPath Fast>
void addFastPath(Class &cls, const char *name) {
  putInFront<tryFastPath<Fast>>(cls, name);
}

/// addRawProperty() for `Getter(T)`.
template <typename T, auto Getter>
void addFastProperty(Class &cls, const char *call, const char *doc) {
  constexpr auto get = +[](const Uniqued &self) {
    auto value = llvm::dyn_cast_if_present<T>(FamilyOf<T>::getFromOpaquePointer(self.impl));
    if (!value)
      throwTypeError("the object is not initialized");
    return Getter(value);
  };
  addRawProperty<Uniqued, get>(cls, call, doc);
}

/// The value of a plain int that fits.
inline std::optional<int64_t> smallInt(PyObject *object) {
  if (!PyLong_CheckExact(object))
    return std::nullopt;
  // Most have one digit, which takes no call to read.
  auto *number = reinterpret_cast<PyLongObject *>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number))
    return PyUnstable_Long_CompactValue(number);
#else
  if (std::abs(Py_SIZE(object)) <= 1)
    return Py_SIZE(object) * int64_t(number->ob_digit[0]);
#endif
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional(value);
}

/// wrapAs() for a caller that has the context at hand.
template <IsUniqued T>
[[gnu::always_inline]] inline nb::object wrapIn(Context &context, PyTypeObject *cls, T value) {
  return instantiate(cls,
                     Uniqued{nb::borrow(context.object()), &context, value.getAsOpaquePointer()});
}

} // namespace keel
