// `__enter__` and `__exit__` of the objects that a `with` block makes the default.

#pragma once

#include "context/Defaults.h"
#include "python/QuickMethod.h"

namespace keel {

/// The first argument of `__exit__`, which is the only one that matters.
inline nb::handle exceptionTypeAmong(PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  nb::handle found = count ? args[0] : Py_None;
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    auto name = fromPython<llvm::StringRef>(PyTuple_GET_ITEM(keywords, i), "a keyword", "a str");
    if (name == "exc_type")
      found = args[count + i];
    else if (name != "exc_value" && name != "traceback")
      throwTypeError("got an unexpected keyword argument '{0}'", name);
  }
  return found;
}

/// `name` is that of the class in errors. `contextOf` throws for an object that cannot be entered.
template <Literal name, DefaultKind kind, Context &(*contextOf)(nb::handle)>
void addWithBlock(Class cls) {
  using nb::detail::const_name;
  static constexpr auto enterName = const_name(name.text) + const_name(".__enter__");
  static constexpr auto exitName = const_name(name.text) + const_name(".__exit__");
  addQuickMethod(cls, "__enter__",
                 [](PyObject *self, PyObject *const *, Py_ssize_t count, PyObject *keywords) {
                   return slotBarrier(enterName.text, [&] {
                     if (count || keywords)
                       throwTypeError("it takes no arguments");
                     enterDefault(contextOf(self), kind, self);
                     return nb::borrow(self);
                   });
                 });
  addQuickMethod(cls, "__exit__",
                 [](PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
                   return slotBarrier(exitName.text, [&] {
                     exitDefault(self, exceptionTypeAmong(args, count, keywords));
                     return nb::none();
                   });
                 });
}

} // namespace keel
