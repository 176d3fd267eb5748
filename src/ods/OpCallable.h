// The callables of generated modules: constructors, snake_case functions and accessors.
//
// To Python an OpCallable looks like a function. It is a row of the table and a role, so it is
// cheap to make, and its signature is worked out only when someone asks.

#pragma once

#include "ods/Shortcuts.h"

namespace keel::ods {

enum class Role : uint8_t { Init, Function, Getter, Setter, Deleter };

struct OpCallable {
  vectorcallfunc call;
  Role role;
  const OpSpec *spec;
  /// For an accessor.
  const Member *member;
  /// The op's class.
  nb::object cls;
  /// For a hand-written builder, its native version and the Python function that defines it.
  const Shortcut *shortcut = nullptr;
  nb::object definition = {};
  /// Like a function, a callable takes attributes and weak references. CPython fills these in.
  nb::object attributes = {};
  PyObject *weakReferences = nullptr;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(cls.ptr());
    Py_VISIT(definition.ptr());
    Py_VISIT(attributes.ptr());
    return 0;
  }
};

/// `cls` may be null for an accessor, and for an `__init__`, which learns it from its class.
nb::object makeOpCallable(Role role, const OpSpec &spec, const Member *member = nullptr,
                          nb::handle cls = {});

/// An inspect.Signature.
nb::object signatureOf(const OpCallable &callable);
/// The dict that `__annotations__` holds.
nb::dict annotationsOf(const OpCallable &callable);

void bindOpCallable(nb::module_ &ods);

} // namespace keel::ods
