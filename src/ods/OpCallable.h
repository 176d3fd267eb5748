// The callables of generated modules: constructors, snake_case functions and accessors.
//
// To Python an OpCallable looks like a function. It is a row of the table and a role, so it is
// cheap to make, and its signature is worked out only when someone asks.

#pragma once

#include "ods/Constructor.h"

namespace keel::ods {

enum class Role : uint8_t { Init, Function, Getter, Setter, Deleter };

/// A hand-written builder. It lives as long as the process.
struct CustomBuilder {
  CustomBuild build;
  Parameters parameters;
};

struct OpCallable {
  vectorcallfunc call;
  Role role;
  const OpSpec *spec;
  /// For an accessor.
  const Member *member;
  /// The op's class.
  nb::object cls;
  /// For a hand-written builder: itself, and the Python function that declares it.
  const CustomBuilder *custom = nullptr;
  nb::object declaration = {};
  /// For an `__init__`: for each parameter, None or what gives its default.
  nb::object factories = {};
  /// For a function, the version of `cls` that was last seen to have its generated `__init__`.
  unsigned unpatchedVersion = ~0U;
  /// Like a function, a callable takes attributes and weak references. CPython fills these in.
  nb::object attributes = {};
  PyObject *weakReferences = nullptr;

  const Parameters &parameters() const {
    if (custom)
      return custom->parameters;
    return role == Role::Init ? spec->classParameters : spec->functionParameters;
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(cls.ptr());
    Py_VISIT(declaration.ptr());
    Py_VISIT(factories.ptr());
    Py_VISIT(attributes.ptr());
    return 0;
  }
};

/// `cls` may be null for an accessor, and for an `__init__`, which learns it from its class.
nb::object makeOpCallable(Role role, const OpSpec &spec, const Member *member = nullptr,
                          nb::handle cls = {});

/// Adds the decorator `name` to `scope`. It turns a Python function or `__init__` with no body,
/// whose `numPositional` parameters are followed by `*, loc, ip`, into a call of `build` for `op`.
void defineCustomBuilder(nb::module_ &scope, const char *name, llvm::StringRef op,
                         unsigned numPositional, CustomBuild build);

/// An inspect.Signature.
nb::object signatureOf(const OpCallable &callable);
/// The dict that `__annotations__` holds.
nb::dict annotationsOf(const OpCallable &callable);

void bindOpCallable(nb::module_ &ods);

} // namespace keel::ods
