// How the Python objects of this folder own, lend and export what they wrap.

#pragma once

#include "python/Class.h"

namespace keel {

/// Reports what a nanobind class holds, through its `traverse`, to the garbage collector. Callables
/// are kept in lists and dicts, which break cycles by themselves.
template <typename T>
nb::type_slots collectable() {
  static PyType_Slot slots[] = {slot(
                                    Py_tp_traverse,
                                    +[](PyObject *self, visitproc visit, void *arg) {
                                      Py_VISIT(Py_TYPE(self));
                                      return nb::inst_ready(self)
                                                 ? nb::inst_ptr<T>(self)->traverse(visit, arg)
                                                 : 0;
                                    }),
                                {0, nullptr}};
  return nb::type_slots(slots);
}

/// The Python face of a T that exists only during one callback.
template <typename T>
struct Lent {
  T *target;

  T &get() const {
    if (!target)
      throwRuntimeError("this object was valid only during the callback that received it");
    return *target;
  }
};

/// Lends a T to Python for as long as it lives. `Face` may be a subclass of Lent<T>.
template <typename T, typename Face = Lent<T>>
class Loan {
public:
  explicit Loan(T &target) : lent(toPython(Face{Lent<T>{&target}})) {}
  /// Lends `recent` again if nobody has kept it, and else replaces it.
  Loan(T &target, nb::object &recent) {
    if (!recent || Py_REFCNT(recent.ptr()) > 1)
      recent = toPython(Face{Lent<T>{nullptr}});
    lent = recent;
    nb::inst_ptr<Face>(lent)->target = &target;
  }
  Loan(const Loan &) = delete;
  ~Loan() { nb::inst_ptr<Face>(lent)->target = nullptr; }

  nb::handle object() const { return lent; }

private:
  nb::object lent;
};

/// A `_CAPIPtr` that keeps `owner` alive.
nb::object exportCapsule(nb::handle owner, void *pointer);

/// What a `_CAPICreate` was given: an object of ours, or else another extension's pointer.
struct Imported {
  nb::object owner;
  void *pointer;
};
/// Throws ValueError for a capsule that was exported by anything but a `cls`.
Imported importCapsule(nb::handle capsule, nb::handle cls);

} // namespace keel
