// `__enter__` and `__exit__` of the objects that a `with` block makes the default.

#pragma once

#include "context/Defaults.h"
#include "python/QuickMethod.h"

namespace keel {

/// `name` is that of the class in errors. `contextOf` throws for an object that cannot be entered.
template <Literal name, DefaultKind kind, Context &(*contextOf)(nb::handle)>
void addWithBlock(Class cls) {
  using nb::detail::const_name;
  static constexpr auto enterName = const_name(name.text) + const_name(".__enter__");
  static constexpr auto exitName = const_name(name.text) + const_name(".__exit__");
  addQuickMethod(cls, "__enter__", [](PyObject *self, PyObject *const *, Py_ssize_t count) {
    return slotBarrier(enterName.text, [&] {
      if (count)
        throwTypeError("it takes no arguments");
      enterDefault(contextOf(self), kind, self);
      return nb::borrow(self);
    });
  });
  addQuickMethod(cls, "__exit__", [](PyObject *self, PyObject *const *args, Py_ssize_t count) {
    return slotBarrier(exitName.text, [&] {
      exitDefault(self, count ? args[0] : Py_None);
      return nb::none();
    });
  });
}

} // namespace keel
