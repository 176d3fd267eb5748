// Read-only properties that skip nanobind's dispatch, which costs more than the hottest ones do.

#pragma once

#include "python/Class.h"

namespace keel {

/// Adds the property `Getter(payload)`, whose type tools/stubs/overlay.pyi must declare. `call` is
/// its name in errors, such as "Value.type".
template <typename Payload, auto Getter>
Class &addRawProperty(Class &cls, const char *call, const char *doc = nullptr) {
  auto get = +[](PyObject *self, void *name) {
    try {
      return toPython(Getter(payloadOf<Payload>(self))).release().ptr();
    } catch (std::exception &exception) {
      restoreException(exception, static_cast<const char *>(name));
      return static_cast<PyObject *>(nullptr);
    }
  };
  const char *name = std::strrchr(call, '.') + 1;
  // Like the class, this lives as long as the process.
  auto *definition = new PyGetSetDef{name, get, nullptr, doc, const_cast<char *>(call)};
  return cls.set(name, stealOrThrow(PyDescr_NewGetSet(cls.pointer(), definition)));
}

} // namespace keel
