// One dict of a dialect's definition. docs/generated-modules.md has the keys.

#pragma once

#include "python/Conversions.h"

namespace keel::define {

inline llvm::StringRef asText(nb::handle item) {
  return fromPython<llvm::StringRef>(item, "a part of the definition", "a str");
}
inline int64_t asNumber(nb::handle item) {
  return fromPython<int64_t>(item, "a part of the definition", "an int");
}
/// None is empty.
inline nb::tuple asItems(nb::handle items) {
  return items.is_none() ? nb::tuple() : itemsOf(items, "a part of the definition");
}

/// A key that is missing reads as None, and so as empty, false or zero.
class Entry {
public:
  explicit Entry(nb::handle source)
      : dict(source.is_none() ? nb::dict() : fromPython<nb::dict>(source, "definition", "a dict")) {
  }

  nb::object operator[](llvm::StringRef key) const { return dict.attr("get")(key); }
  bool has(llvm::StringRef key) const { return !(*this)[key].is_none(); }
  std::string text(llvm::StringRef key) const { return has(key) ? asText((*this)[key]).str() : ""; }
  bool flag(llvm::StringRef key) const { return (*this)[key].ptr() == Py_True; }
  int64_t number(llvm::StringRef key) const { return has(key) ? asNumber((*this)[key]) : 0; }
  nb::tuple items(llvm::StringRef key) const { return asItems((*this)[key]); }
  Entry entry(llvm::StringRef key) const { return Entry((*this)[key]); }
  const nb::dict &all() const { return dict; }

private:
  nb::dict dict;
};

} // namespace keel::define
