#include "Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace keel::pygen {

// Python reads every JSON string as the same text.
std::string quoted(StringRef text) {
  return formatv("{0}", json::Value(json::isUTF8(text) ? text.str() : json::fixUTF8(text)));
}

static std::string memberRow(const Member &member) {
  std::string typeKinds = join(member.typeKinds, " ");
  StringRef fields[] = {ods::kindWords[static_cast<int>(member.kind)],
                        ods::arityWords[static_cast<int>(member.arity)],
                        member.name,
                        member.classParameter,
                        member.functionParameter,
                        member.hint,
                        member.detail,
                        typeKinds};
  return "(" + join(map_range(fields, quoted), ", ") + ")";
}

std::string opsModule(const Dialect &dialect) {
  std::string text = banner.str();
  raw_string_ostream out(text);
  out << "from mlir.dialects import _ods_tables\n";
  if (dialect.extendedModule.empty())
    out << "\n_Dialect = _ods_tables.define_dialect(globals(), " << quoted(dialect.name) << ")\n";
  else
    out << "from " << dialect.extendedModule << " import _Dialect\n";

  out << "\n_ods_tables.define_ops(globals(), " << formatVersion << ", (\n";
  for (const auto &[name, op] : dialect.ops) {
    out << formatv("    ({0}, {1}, {2}, {3}, {4}, {5}, (\n", quoted(name), quoted(op.className),
                   quoted(op.functionName),
                   quoted(ods::inferenceWords[static_cast<int>(op.inference)]),
                   op.operandSegments ? "True" : "False", op.resultSegments ? "True" : "False");
    for (const Member &member : op.members)
      out << "        " << memberRow(member) << ",\n";
    out << "    ), " << quoted(op.doc) << "),\n";
  }
  out << "))\n";
  return text;
}

std::string enumModule(const Dialect &dialect) {
  std::string text = banner.str();
  raw_string_ostream out(text);
  out << "from mlir.dialects import _ods_tables\n\n"
      << "_ods_tables.define_enums(globals(), " << formatVersion << ", " << quoted(dialect.name)
      << ", (\n";
  for (const auto &[name, each] : dialect.enums) {
    out << formatv("    ({0}, {1}, {2}, (\n", quoted(name), quoted(each.doc),
                   quoted(each.separator));
    for (const EnumCase &item : each.cases)
      out << formatv("        ({0}, {1}, {2}),\n", quoted(item.name), item.value,
                     quoted(item.spelling));
    out << "    )),\n";
  }
  out << "), (\n";
  for (const auto &[name, builder] : dialect.enumBuilders)
    out << formatv("    ({0}, {1}, {2}, {3}, {4}),\n", quoted(name), quoted(builder.enumName),
                   builder.width, quoted(builder.prefix), quoted(builder.suffix));
  out << "))\n";
  return text;
}

std::string publicModule(const Dialect &dialect) {
  auto imports = [&](StringRef dot) -> std::string {
    return formatv("    from {0}_{1}_enum_gen import *\n"
                   "    from {0}_{1}_ops_gen import *\n"
                   "    from {0}_{1}_ops_gen import _Dialect\n",
                   dot, dialect.stem);
  };
  return banner.str() + "if __package__:\n" + imports(".") + "else:\n" + imports("");
}

} // namespace keel::pygen
