// Between a Parameter and the C++ type that ODS gives it. Only the code that mlir-pygen writes for
// a plug-in includes this. Every C++ type compiles: an unknown one is Opaque, and nothing converts
// to it.

#pragma once

#include "plugins/Kind.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/TypeRange.h"

#include <type_traits>

namespace keel::plugins {

template <typename T>
constexpr bool isOptional = false;
template <typename T>
inline constexpr bool isOptional<std::optional<T>> = true;

/// For a sequence, the type of its elements.
template <typename T>
struct ElementOf {
  using Type = void;
};
template <typename T>
struct ElementOf<llvm::ArrayRef<T>> {
  using Type = T;
};
template <typename T, unsigned size>
struct ElementOf<llvm::SmallVector<T, size>> : ElementOf<llvm::ArrayRef<T>> {};
template <typename T>
struct ElementOf<std::vector<T>> : ElementOf<llvm::ArrayRef<T>> {};
template <>
struct ElementOf<mlir::TypeRange> : ElementOf<llvm::ArrayRef<mlir::Type>> {};

template <typename T>
constexpr bool isSequence = !std::is_void_v<typename ElementOf<T>::Type>;
template <typename T>
constexpr bool isText = llvm::is_one_of<T, llvm::StringRef, std::string>::value;
template <typename T>
constexpr bool isUniqued =
    std::is_convertible_v<T, mlir::Type> || std::is_convertible_v<T, mlir::Attribute> ||
    std::is_same_v<T, mlir::AffineMap>;
template <typename T>
using RootOf = std::conditional_t<
    std::is_same_v<T, mlir::AffineMap>, T,
    std::conditional_t<std::is_convertible_v<T, mlir::Type>, mlir::Type, mlir::Attribute>>;

template <typename T>
Parameter encode(const T &value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, llvm::APSInt>) {
    return {value};
  } else if constexpr (std::is_enum_v<T>) {
    return encode(llvm::to_underlying(value));
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? llvm::APSInt::get(value) : llvm::APSInt::getUnsigned(value)};
  } else if constexpr (std::is_same_v<T, llvm::APInt>) {
    return {llvm::APSInt(value, /*isUnsigned=*/value.getBitWidth() == 1)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {double(value)};
  } else if constexpr (std::is_same_v<T, llvm::APFloat>) {
    return {mlir::FloatAttr::getValueAsDouble(value)};
  } else if constexpr (isText<T>) {
    return {std::string(value)};
  } else if constexpr (isOptional<T>) {
    return value ? encode(*value) : Parameter();
  } else if constexpr (isSequence<T>) {
    Parameter::List list;
    for (typename ElementOf<T>::Type element : value)
      list.push_back(encode(element));
    return {std::move(list)};
  } else if constexpr (isUniqued<T>) {
    RootOf<T> root = value;
    return root ? Parameter{root} : Parameter();
  } else {
    return {Parameter::Opaque()};
  }
}

template <typename T>
std::optional<T> decode(const Parameter &parameter, Request &request);

/// APInt's own roundToDouble() gets some numbers of over 64 bits wrong.
inline double nearestDouble(const llvm::APSInt &number) {
  llvm::APFloat nearest(0.0);
  nearest.convertFromAPInt(number, number.isSigned(), llvm::APFloat::rmNearestTiesToEven);
  return nearest.convertToDouble();
}

template <typename T>
std::optional<T> decodeInteger(const llvm::APSInt &number) {
  if constexpr (std::is_same_v<T, llvm::APSInt>) {
    return number;
  } else if constexpr (std::is_same_v<T, llvm::APInt>) {
    return number.extend(std::max(number.getBitWidth(), 64u));
  } else if constexpr (std::is_enum_v<T>) {
    auto underlying = decodeInteger<std::underlying_type_t<T>>(number);
    return underlying ? std::optional(T(*underlying)) : std::nullopt;
  } else if constexpr (std::is_integral_v<T>) {
    llvm::APSInt narrow(number.extOrTrunc(std::is_same_v<T, bool> ? 1 : 8 * sizeof(T)),
                        std::is_unsigned_v<T>);
    return llvm::APSInt::isSameValue(narrow, number) ? std::optional(T(narrow.getExtValue()))
                                                     : std::nullopt;
  } else {
    return std::nullopt;
  }
}

template <typename T>
std::optional<T> decodeSequence(const Parameter::List &list, Request &request) {
  auto elements = std::make_shared<llvm::SmallVector<typename ElementOf<T>::Type, 0>>();
  request.kept.push_back(elements);
  for (const Parameter &each : list) {
    auto element = decode<typename ElementOf<T>::Type>(each, request);
    if (!element)
      return std::nullopt;
    elements->push_back(std::move(*element));
  }
  if constexpr (std::is_constructible_v<T, llvm::ArrayRef<typename ElementOf<T>::Type>>)
    return T(llvm::ArrayRef(*elements));
  else
    return T(elements->begin(), elements->end());
}

template <typename T>
std::optional<T> decode(const Parameter &parameter, Request &request) {
  const auto *value = &parameter.value;
  const auto *integer = std::get_if<llvm::APSInt>(value);
  if constexpr (isOptional<T>) {
    if (std::holds_alternative<Parameter::Absent>(*value))
      return std::optional<T>(std::in_place);
    if (auto present = decode<typename T::value_type>(parameter, request))
      return std::optional<T>(std::in_place, std::move(*present));
  } else if constexpr (std::is_same_v<T, bool>) {
    if (const auto *flag = std::get_if<bool>(value))
      return *flag;
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, llvm::APFloat>) {
    if (const auto *number = std::get_if<double>(value))
      return T(*number);
    if (integer)
      return T(nearestDouble(*integer));
  } else if constexpr (isText<T>) {
    if (const auto *text = std::get_if<std::string>(value))
      return T(*text);
  } else if constexpr (isSequence<T>) {
    if (const auto *list = std::get_if<Parameter::List>(value))
      return decodeSequence<T>(*list, request);
  } else if constexpr (std::is_base_of_v<mlir::Type, T> || std::is_base_of_v<mlir::Attribute, T> ||
                       std::is_same_v<T, mlir::AffineMap>) {
    if constexpr (std::is_same_v<T, mlir::StringAttr>)
      if (const auto *text = std::get_if<std::string>(value))
        return mlir::StringAttr::get(request.context, *text);
    if (const auto *root = std::get_if<RootOf<T>>(value); root && llvm::isa<T>(*root))
      return llvm::cast<T>(*root);
  }
  return integer ? decodeInteger<T>(*integer) : std::nullopt;
}

/// The parameter `index` of the request, as a builder's argument of type `Declared`.
template <typename Declared>
class Argument {
  using T = llvm::remove_cvref_t<Declared>;

public:
  Argument(Request &request, size_t index, bool hasDefault) {
    if (hasDefault && std::holds_alternative<Parameter::Absent>(request.given[index].value))
      return;
    if (auto decoded = decode<T>(request.given[index], request))
      value.emplace(std::move(*decoded));
    else if (!request.wrong)
      request.wrong = index;
  }

  T &get() { return *value; }
  T &orElse(T fallback) { return value ? *value : value.emplace(std::move(fallback)); }

private:
  std::optional<T> value;
};

} // namespace keel::plugins
