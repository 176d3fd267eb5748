#include "define/Enum.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {

Enum::Enum(const Entry &entry)
    : width(entry.number("width")), separator(entry.text("separator")),
      prefersGroups(entry.flag("prefers_groups")) {
  if (width > 64)
    throwValueError("an enum cannot be {0} bits wide", width);
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(width ? width : 64);
  for (nb::handle item : entry.items("cases")) {
    nb::tuple row = asItems(item);
    cases.push_back({asText(row[0]).str(), asText(row[2]).str(), asNumber(row[1]) & mask});
  }
}

const Enum::Case *Enum::find(uint64_t value) const {
  auto found = llvm::find_if(cases, [&](const Case &each) { return each.value == value; });
  return found == cases.end() ? nullptr : &*found;
}

bool Enum::contains(uint64_t value) const {
  if (!hasFlags())
    return find(value);
  for (const Case &each : cases)
    value &= ~each.value;
  return !value;
}

std::optional<uint64_t> Enum::valueOfSymbol(StringRef symbol) const {
  auto found = llvm::find_if(cases, [&](const Case &each) { return each.symbol == symbol; });
  return found == cases.end() ? std::nullopt : std::optional(found->value);
}

std::optional<uint64_t> Enum::valueOfText(StringRef text) const {
  SmallVector<StringRef, 4> parts;
  if (hasFlags())
    text.split(parts, isSeparatedByCommas() ? ',' : '|', -1, /*KeepEmpty=*/false);
  else
    parts.push_back(text);
  uint64_t value = 0;
  for (StringRef part : parts) {
    auto found =
        llvm::find_if(cases, [&](const Case &each) { return each.spelling == part.trim(); });
    if (found == cases.end())
      return std::nullopt;
    value |= found->value;
  }
  return value;
}

uint64_t Enum::valueOfObject(nb::handle object) const {
  nb::object plain = nb::getattr(object, "_value_", object);
  std::optional<uint64_t> value;
  if (!width && !plain.is(object)) {
    value = valueOfSymbol(asText(object.attr("name")));
  } else if (PyUnicode_Check(plain.ptr())) {
    value = valueOfText(asText(plain));
  } else if (width && PyIndex_Check(plain.ptr())) {
    nb::object number = stealOrThrow(PyNumber_Index(plain.ptr()));
    if (int64_t small = 0;
        nb::try_cast(number, small) && (llvm::isIntN(width, small) || llvm::isUIntN(width, small)))
      value = small & llvm::maskTrailingOnes<uint64_t>(width);
    else if (uint64_t large = 0; nb::try_cast(number, large))
      value = large;
  } else {
    throwWrongType("the value", "a member of its enum, or a spelling", object);
  }
  if (!value || !contains(*value))
    throwValueError("the enum has {0}, not {1}", listCases(), nb::repr(object).c_str());
  return *value;
}

std::optional<uint64_t> Enum::valueOf(Attribute attribute) const {
  if (auto text = dyn_cast<StringAttr>(attribute); text && !width)
    return valueOfText(text);
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (!width || !number || !number.getType().isSignlessInteger(width))
    return std::nullopt;
  uint64_t value = number.getValue().getZExtValue();
  return contains(value) ? std::optional(value) : std::nullopt;
}

std::string Enum::spell(uint64_t value) const {
  if (!hasFlags() || !value)
    return find(value) ? find(value)->spelling : "";
  SmallVector<StringRef, 4> parts;
  auto take = [&](auto &&candidates, auto isWanted) {
    for (const Case &each : candidates)
      if (isWanted(llvm::popcount(each.value)) && (value & each.value) == each.value) {
        parts.push_back(each.spelling);
        value &= ~each.value;
      }
  };
  take(llvm::reverse(cases), [&](int bits) { return bits > 1 && prefersGroups; });
  take(cases, [](int bits) { return bits == 1; });
  take(cases, [](int bits) { return bits > 1; });
  return llvm::join(parts, separator);
}

Attribute Enum::attributeOf(uint64_t value, MLIRContext *context) const {
  if (!width)
    return StringAttr::get(context, spell(value));
  return IntegerAttr::get(IntegerType::get(context, width), APInt(width, value));
}

std::string Enum::listCases() const {
  return llvm::join(llvm::map_range(cases, [](const Case &each) { return each.spelling; }), ", ");
}

} // namespace keel::define
