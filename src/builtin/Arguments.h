// Checks on the parts that types and attributes are made from.

#pragma once

#include "context/Boundary.h"
#include "ir/DefaultArguments.h"
#include "ir/Uniqued.h"

namespace keel {

/// The `loc=` of a checked constructor, which only says where its errors are reported.
inline mlir::LocationAttr errorLocation(Context &context, DefaultLocation loc) {
  if (!loc.given.is_none())
    return context.own(loc.get(), "loc");
  const Defaults &defaults = currentDefaults();
  if (defaults.context != &context || !defaults.location)
    return {};
  return *unwrap<mlir::Location>(defaults.location);
}

/// The given context, else the current one, else that of the first of `parts`.
template <typename Range>
Context &contextFor(DefaultContext context, const Range &parts) {
  if (currentContext() || parts.empty())
    return *context;
  return context.orThatOf(parts.front().getContext());
}

/// The types, attributes or affine objects in an iterable, which it keeps alive.
template <IsUniqued T>
struct Parts : llvm::SmallVector<T, 8> {
  /// An item of another class is a RuntimeError, as it is upstream.
  Parts(nb::handle iterable, llvm::StringRef argument) : objects(itemsOf(iterable, argument)) {
    for (nb::handle object : objects) {
      std::optional<T> part = unwrap<T>(object);
      if (!part)
        throwRuntimeError("{0}[{1}] must be an instance of {2}, not {3}", argument, this->size(),
                          PythonName<T>::name.text, Py_TYPE(object.ptr())->tp_name);
      this->push_back(*part);
    }
  }

  nb::tuple objects;
};

/// An argument that is read with itemsOf(), and shown in signatures as an iterable of T.
template <typename T>
using IterableOf = nb::typed<nb::iterable, T>;

} // namespace keel
