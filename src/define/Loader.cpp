#include "define/Loader.h"

using llvm::StringRef;

namespace keel::define {

StringRef plainName(StringRef cppName) {
  for (StringRef prefix : {"::", "mlir::", "llvm::", "std::"})
    cppName.consume_front(prefix);
  return cppName;
}

Loader::Loader(Entry dialect, Context *context) : dialect(std::move(dialect)), context(context) {}

nb::handle Loader::keep(nb::handle object) {
  if (object.is_none())
    return {};
  kept.append(object);
  return object;
}

nb::handle Loader::supplied(StringRef name) { return keep(dialect.entry("predicates")[name]); }

void Loader::enter(StringRef name, const Entry &entry) {
  owner = name;
  where = entry.text("where");
  directives = entry.entry("methods");
}

void Loader::lack(const Missing &what) {
  missing.append(nb::make_tuple(StringRef(what.name),
                                StringRef(what.where.empty() ? where : what.where),
                                StringRef(what.reason), StringRef(owner)));
}

void Loader::checkNothingLacks() const {
  if (missing.empty())
    return;
  nb::object cls = nb::module_::import_("mlir.dialects.ext._errors").attr("MissingPredicatesError");
  PyErr_SetObject(cls.ptr(), cls(missing).ptr());
  throw nb::python_error();
}

std::shared_ptr<const Enum> Loader::enumNamed(StringRef key) {
  std::shared_ptr<const Enum> &known = enums[key];
  if (!known)
    known = std::make_shared<Enum>(dialect.entry("enums").entry(key));
  return known;
}

std::string Loader::resolve(StringRef table, StringRef cppName) const {
  Entry entries = dialect.entry(table);
  StringRef name = plainName(cppName);
  if (entries.has(name))
    return name.str();
  // The dialect's own namespace comes first. An EnumAttr may be named by that of its enum.
  std::string own = dialect.text("namespace") + "::", found;
  auto holdsEnum = [&](nb::handle cls) {
    return table == "classes" && dialect.entry("enum_attributes").has(asText(asItems(cls)[1]));
  };
  for (StringRef wanted : {name, lastName(name)}) {
    for (auto [key, value] : entries.all())
      if (StringRef known = asText(key);
          (known == wanted || known.ends_with(("::" + wanted).str())) &&
          (wanted == name || holdsEnum(value)) && (found.empty() || known.starts_with(own)))
        found = known.str();
    if (!found.empty())
      break;
  }
  return found;
}

} // namespace keel::define
