// What MLIR keeps for the life of a context and compares by address: types, attributes, locations,
// affine expressions, affine maps and integer sets.
//
// Bound functions take and return these as MLIR's own classes. An mlir::VectorType parameter
// accepts any ir.Type that is a vector, and an mlir::Type result comes back as the most specific
// class.

#pragma once

#include "context/Context.h"
#include "python/Class.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/AffineMap.h"
#include "mlir/IR/IntegerSet.h"

#include <optional>

namespace keel {

/// The payload of them all.
struct Uniqued {
  nb::object contextObject;
  Context *context;
  const void *impl;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    return 0;
  }
};

/// The root of T's class hierarchy.
template <typename T>
using FamilyOf =
    std::conditional_t<std::is_base_of_v<mlir::Type, T>, mlir::Type,
                       std::conditional_t<std::is_base_of_v<mlir::Attribute, T>, mlir::Attribute,
                                          std::conditional_t<std::is_base_of_v<mlir::AffineExpr, T>,
                                                             mlir::AffineExpr, T>>>;

template <typename T>
concept IsUniqued = llvm::is_one_of<FamilyOf<T>, mlir::Type, mlir::Attribute, mlir::Location,
                                    mlir::AffineExpr, mlir::AffineMap, mlir::IntegerSet>::value;

/// The Python class at the root of a family.
template <typename Family>
inline PyTypeObject *familyClass = nullptr;
/// The tp_richcompare that it starts with. A program that sets `__eq__` or `__lt__` on the class
/// replaces that with a slot that unrelated classes have too.
template <typename Family>
inline richcmpfunc familyComparison = nullptr;

/// T's name in signatures and stubs. Without a KEEL_PYTHON_NAME it is that of the family.
template <typename T>
struct PythonName : PythonName<FamilyOf<T>> {};

/// Use in namespace keel, before any binding that mentions the type.
#define KEEL_PYTHON_NAME(Type, text)                                                               \
  template <>                                                                                      \
  struct PythonName<Type> {                                                                        \
    static constexpr auto name = nb::detail::const_name(text);                                     \
  }

KEEL_PYTHON_NAME(mlir::Type, "mlir.ir.Type");
KEEL_PYTHON_NAME(mlir::Attribute, "mlir.ir.Attribute");
KEEL_PYTHON_NAME(mlir::StringAttr, "mlir.ir.StringAttr");
KEEL_PYTHON_NAME(mlir::Location, "mlir.ir.Location");
KEEL_PYTHON_NAME(mlir::AffineExpr, "mlir.ir.AffineExpr");
KEEL_PYTHON_NAME(mlir::AffineMap, "mlir.ir.AffineMap");
KEEL_PYTHON_NAME(mlir::IntegerSet, "mlir.ir.IntegerSet");

/// What `object` wraps, if that is a T.
template <IsUniqued T>
std::optional<T> unwrap(nb::handle object) {
  using Family = FamilyOf<T>;
  // Only subclasses share this slot, and comparing it is quicker than walking the bases.
  if (Py_TYPE(object.ptr())->tp_richcompare != familyComparison<Family> &&
      !PyObject_TypeCheck(object.ptr(), familyClass<Family>))
    return std::nullopt;
  const Uniqued &payload = payloadOf<Uniqued>(object);
  if (!payload.impl)
    return std::nullopt;
  Family value = Family::getFromOpaquePointer(payload.impl);
  if constexpr (std::is_same_v<T, Family>)
    return value;
  else if (auto derived = llvm::dyn_cast<T>(value))
    return derived;
  else
    return std::nullopt;
}

/// An instance of exactly `cls`.
template <IsUniqued T>
nb::object wrapAs(PyTypeObject *cls, T value) {
  Context &context = Context::of(value.getContext());
  return instantiate(cls,
                     Uniqued{nb::borrow(context.object()), &context, value.getAsOpaquePointer()});
}

/// An instance of the most specific class, or whatever the user's caster for it returns.
nb::object wrap(mlir::Type type);
nb::object wrap(mlir::Attribute attribute);
nb::object wrap(mlir::AffineExpr expression);
nb::object wrap(mlir::Location location);
template <IsUniqued T>
  requires llvm::is_one_of<T, mlir::AffineMap, mlir::IntegerSet>::value
nb::object wrap(T value) {
  return wrapAs(familyClass<T>, value);
}

/// Creates the class at the root of a family, with `==`, `hash`, `str`, `context`, `dump`,
/// `_CAPIPtr` and `_CAPICreate`. Type, Attribute and AffineExpr also get a casting constructor,
/// whose parameter is called `castParameter`, and `maybe_downcast`.
template <IsUniqued Family>
Class createFamily(nb::handle scope, const char *name, const char *doc,
                   const char *castParameter = nullptr);

struct SubclassOptions {
  const char *doc = nullptr;
  /// By default the family's class.
  PyTypeObject *base = nullptr;
  /// Results with this TypeID that are a T come back as the class; of several such classes the last
  /// one created wins. By default T::getTypeID(), and with neither there is no `static_typeid`.
  std::optional<mlir::TypeID> typeID = std::nullopt;
  /// Whether results come back as this class at all.
  bool downcast = true;
  llvm::ArrayRef<PyType_Slot> slots = {};
};

namespace detail {
template <IsUniqued Family>
Class createSubclass(nb::handle scope, const char *name, const SubclassOptions &options,
                     bool (*matches)(Family), llvm::StringRef mlirName);
} // namespace detail

/// Creates the class of a kind of type, attribute or affine expression, with its casting
/// constructor, `repr`, `static_typeid` and `type_name` or `attr_name`.
template <IsUniqued T>
Class createSubclass(nb::handle scope, const char *name, SubclassOptions options = {}) {
  using Family = FamilyOf<T>;
  if constexpr (requires { T::getTypeID(); })
    options.typeID = options.typeID.value_or(T::getTypeID());
  llvm::StringRef mlirName;
  if constexpr (requires { llvm::StringRef(T::name); })
    mlirName = T::name;
  return detail::createSubclass<Family>(
      scope, name, options, [](Family value) { return llvm::isa<T>(value); }, mlirName);
}

} // namespace keel

namespace nanobind::detail {

/// A null result becomes None.
template <keel::IsUniqued T>
struct type_caster<T> {
  using Value = T;
  static constexpr auto Name = keel::PythonName<T>::name;
  template <typename>
  using Cast = T;
  template <typename>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    value = keel::unwrap<T>(source);
    return value.has_value();
  }

  static handle from_cpp(T result, rv_policy, cleanup_list *) noexcept {
    return keel::slotBarrier("", [&]() -> object {
      return result.getAsOpaquePointer() ? keel::wrap(keel::FamilyOf<T>(result)) : none();
    });
  }

  explicit operator T() { return *value; }

  std::optional<T> value;
};

} // namespace nanobind::detail
