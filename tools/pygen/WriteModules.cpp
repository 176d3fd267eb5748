#include "Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace keel::pygen {

static json::Value text(StringRef value) {
  return json::isUTF8(value) ? value.str() : json::fixUTF8(value);
}

// Python reads every JSON string as the same text.
std::string quoted(StringRef value) { return formatv("{0}", text(value)); }

static json::Array rowOf(const Member &member) {
  return json::Array{ods::kindWords[static_cast<int>(member.kind)],
                     ods::arityWords[static_cast<int>(member.arity)],
                     member.name,
                     member.classParameter,
                     member.functionParameter,
                     member.hint,
                     member.detail,
                     join(member.typeKinds, " ")};
}
static json::Array rowOf(const EnumCase &item) {
  return json::Array{item.name, item.value, text(item.spelling)};
}
static json::Array rowOf(const EnumBuilder &builder) {
  return json::Array{builder.name, builder.enumName, builder.width, builder.prefix, builder.suffix};
}
static json::Array rowOf(const Op &op);
static json::Array rowOf(const Enum &each);

static json::Array rowsOf(const auto &items) {
  return json::Array(map_range(items, [](const auto &item) -> json::Value { return rowOf(item); }));
}

static json::Array rowOf(const Op &op) {
  return json::Array{op.name,
                     op.className,
                     op.functionName,
                     ods::inferenceWords[static_cast<int>(op.inference)],
                     op.operandSegments,
                     op.resultSegments,
                     rowsOf(op.members),
                     text(op.doc)};
}
static json::Array rowOf(const Enum &each) {
  return json::Array{each.name, text(each.doc), each.separator, rowsOf(each.cases)};
}

/// Writes nested tuples, with each row on a line of its own.
static void writeLiteral(raw_ostream &out, const json::Value &value, unsigned depth = 0) {
  const json::Array *items = value.getAsArray();
  if (std::optional<bool> flag = value.getAsBoolean()) {
    out << (*flag ? "True" : "False");
  } else if (!items) {
    out << value;
  } else if (items->empty() || items->front().getAsArray()) {
    out << "(\n";
    for (const json::Value &row : *items) {
      writeLiteral(out.indent(4 * (depth + 1)), row, depth + 1);
      out << ",\n";
    }
    out.indent(4 * depth) << ")";
  } else {
    out << "(";
    interleaveComma(*items, out, [&](const json::Value &item) { writeLiteral(out, item, depth); });
    out << ")";
  }
}

std::string definitionText(const Dialect &dialect) {
  const Definition &definition = *dialect.definition;
  auto listed = [](const ByName<json::Object> &entries) {
    return json::Array(
        map_range(entries, [](auto &entry) -> json::Value { return json::Object(entry.second); }));
  };
  json::Array ops = listed(definition.ops);
  for (auto [described, op] : zip_equal(ops, dialect.ops))
    described.getAsObject()->try_emplace("row", rowOf(op.second));
  return formatv(
      "{0}", json::Value(json::Object{{"name", dialect.name},
                                      {"namespace", definition.cppNamespace},
                                      {"ops", std::move(ops)},
                                      {"types", listed(definition.types)},
                                      {"attributes", listed(definition.attributes)},
                                      {"enums", json::Object(definition.enums)},
                                      {"enum_rows", rowsOf(make_second_range(dialect.enums))},
                                      {"enum_attributes", json::Object(definition.enumAttributes)},
                                      {"classes", json::Object(definition.classes)},
                                      {"dependencies", json::Array(definition.dependencies)}}));
}

std::string opsModule(const Dialect &dialect) {
  std::string module = banner.str();
  raw_string_ostream out(module);
  out << "from mlir.dialects import _ods_tables\n";
  if (dialect.extendedModule.empty())
    out << "\n_Dialect = _ods_tables.define_dialect(globals(), " << quoted(dialect.name) << ")\n";
  else
    out << "from " << dialect.extendedModule << " import _Dialect\n";

  out << "\n_ods_tables.define_ops(globals(), "
      << (dialect.definition ? definitionVersion : tablesVersion) << ", ";
  writeLiteral(out, rowsOf(make_second_range(dialect.ops)));
  out << ")\n";
  if (dialect.definition)
    out << "\n_Dialect._definition = " << quoted(definitionText(dialect)) << "\n";
  return module;
}

std::string enumModule(const Dialect &dialect) {
  std::string module = banner.str();
  raw_string_ostream out(module);
  out << "from mlir.dialects import _ods_tables\n\n"
      << "_ods_tables.define_enums(globals(), " << tablesVersion << ", " << quoted(dialect.name)
      << ", ";
  writeLiteral(out, rowsOf(make_second_range(dialect.enums)));
  out << ", ";
  writeLiteral(out, rowsOf(make_second_range(dialect.enumBuilders)));
  out << ")\n";
  return module;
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
