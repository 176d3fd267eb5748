// A value of a C++ expression in a .td file.

#pragma once

#include "python/Errors.h"

#include "mlir/IR/Operation.h"

#include <functional>
#include <variant>

namespace keel {
class Context;
} // namespace keel

namespace keel::define {

struct Datum;
/// Any range. An iterator is the part of its range that is still to come.
using List = std::vector<Datum>;
using Lambda = std::function<Datum(llvm::ArrayRef<Datum>)>;
/// What C++ leaves undefined, such as the rank of an integer. No condition holds of it.
struct Undefined {};

/// A type or an attribute.
using Subject = llvm::PointerUnion<mlir::Type, mlir::Attribute>;

struct Datum
    : std::variant<Undefined, std::nullptr_t, bool, int64_t, double, llvm::APInt, std::string,
                   mlir::Type, mlir::Attribute, mlir::Value, mlir::Operation *, mlir::Region *,
                   mlir::Block *, mlir::MLIRContext *, List, Lambda> {
  Datum() = default;

  /// Null objects become nullptr, and ranges lists.
  template <typename T>
    requires(!std::is_same_v<T, Datum>)
  Datum(T value) {
    if constexpr (std::is_same_v<T, Subject>)
      *this = llvm::isa_and_present<mlir::Type>(value)
                  ? Datum(llvm::cast<mlir::Type>(value))
                  : Datum(llvm::dyn_cast_if_present<mlir::Attribute>(value));
    else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
      emplace<int64_t>(value);
    else if constexpr (std::is_floating_point_v<T>)
      emplace<double>(value);
    else if constexpr (std::is_base_of_v<mlir::Type, T>)
      setOrNull<mlir::Type>(value);
    else if constexpr (std::is_base_of_v<mlir::Attribute, T>)
      setOrNull<mlir::Attribute>(value);
    else if constexpr (std::is_base_of_v<mlir::Value, T>)
      setOrNull<mlir::Value>(value);
    else if constexpr (std::is_pointer_v<T>)
      setOrNull<T>(value);
    else if constexpr (llvm::is_one_of<T, llvm::StringRef, std::string>::value)
      emplace<std::string>(value);
    else if constexpr (!std::is_same_v<T, List> && requires { value.begin(); })
      for (List &items = emplace<List>(); const auto &item : value)
        items.emplace_back(item);
    else
      emplace<T>(std::move(value));
  }

  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(*this);
  }

  /// As C++ would convert it for a parameter of type T, if it would.
  template <typename T>
  std::optional<T> as() const {
    if constexpr (std::is_same_v<T, Datum>)
      return is<Undefined>() ? std::nullopt : std::optional(*this);
    else if constexpr (std::is_same_v<T, int64_t>)
      return integer();
    else if constexpr (std::is_same_v<T, double>)
      return is<double>() ? std::get<double>(*this) : std::optional<double>(integer());
    else if constexpr (std::is_same_v<T, List>)
      return items();
    else if constexpr (std::is_base_of_v<mlir::Type, T>)
      return derived<T, mlir::Type>();
    else if constexpr (std::is_base_of_v<mlir::Attribute, T>)
      return derived<T, mlir::Attribute>();
    else
      return is<T>() ? std::optional(std::get<T>(*this)) : std::nullopt;
  }

  /// Null unless it is a type or an attribute.
  Subject subject() const;
  bool isTrue() const;
  bool equals(const Datum &other) const;

private:
  template <typename T>
  void setOrNull(T value) {
    if (value)
      emplace<T>(value);
    else
      emplace<std::nullptr_t>();
  }
  template <typename T, typename Base>
  std::optional<T> derived() const {
    T found = is<Base>() ? llvm::dyn_cast<T>(std::get<Base>(*this)) : T();
    return found ? std::optional(found) : std::nullopt;
  }
  std::optional<int64_t> integer() const;
  std::optional<List> items() const;
};

/// These two need the GIL.
nb::object toObject(const Datum &datum, Context &context);
Datum fromObject(nb::handle object, Context &context);

} // namespace keel::define
