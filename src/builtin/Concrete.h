// The classes of single kinds of types and attributes, as results of their own constructors.

#pragma once

#include "ir/Uniqued.h"

namespace keel {

/// A class of mlir.ir as signatures show it.
template <Literal Name>
constexpr auto qualifiedName =
    nb::detail::const_name("mlir.ir.") + nb::detail::const_name(Name.text);

/// A result that reaches Python as exactly the class `Name`, with no downcast and no user's caster.
template <IsUniqued T, Literal Name>
struct Concrete {
  Concrete(T value) : value(value) {}

  static Class create(nb::handle scope, const SubclassOptions &options) {
    Class created = createSubclass<T>(scope, Name.text, options);
    cls = created.pointer();
    return created;
  }

  static inline PyTypeObject *cls = nullptr;
  T value;
};

} // namespace keel

namespace nanobind::detail {

template <typename T, keel::Literal Class>
struct type_caster<keel::Concrete<T, Class>> {
  static constexpr auto Name = keel::qualifiedName<Class>;

  static handle from_cpp(keel::Concrete<T, Class> result, rv_policy, cleanup_list *) noexcept {
    return keel::slotBarrier(
        "", [&] { return keel::wrapAs(result.cls, keel::FamilyOf<T>(result.value)); });
  }
};

} // namespace nanobind::detail
