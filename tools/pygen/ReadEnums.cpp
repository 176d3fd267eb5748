#include "Names.h"
#include "Read.h"

#include "mlir/TableGen/EnumInfo.h"
#include "llvm/TableGen/Record.h"

using namespace llvm;

namespace keel::pygen {

static Enum readEnum(const mlir::tblgen::EnumInfo &info) {
  Enum result{pythonName(info.getEnumClassName()), info.getSummary().str(), "", {}};
  if (info.isBitEnum())
    result.separator = info.getDef().getValueAsString("separator");
  for (const mlir::tblgen::EnumCase &each : info.getAllCases())
    result.cases.push_back({pythonName(each.getSymbol()), each.getValue(), each.getStr().str()});
  return result;
}

/// The text of an assembly format made of literals only, such as "`<` `kind` `=`".
static std::optional<std::string> literalText(StringRef format) {
  std::string text;
  while (!(format = format.ltrim()).empty()) {
    if (!format.consume_front("`"))
      return std::nullopt;
    auto [literal, rest] = format.split('`');
    text += (" " + literal).str();
    format = rest;
  }
  return text;
}

std::optional<EnumBuilder> readDialectAttribute(const Record &def) {
  StringRef format = def.getValueAsOptionalString("assemblyFormat").value_or("");
  auto [before, after] = format.split("$value");
  std::optional<std::string> opening = literalText(before), closing = literalText(after);
  if (!format.contains("$value") || !opening || !closing)
    return std::nullopt;
  std::string body = def.getValueAsString("mnemonic").str() + *opening + " ";
  // An attribute of an unregistered dialect keeps its text, so spell the usual form as MLIR does.
  std::string dialect = "#" + def.getValueAsDef("dialect")->getValueAsString("name").str();
  bool bracketed = StringRef(*opening).trim() == "<" && StringRef(*closing).trim() == ">";
  return EnumBuilder{
      .name = def.getName().str(),
      .enumName = pythonName(def.getValueAsDef("enum")->getValueAsString("className")),
      .prefix = bracketed ? dialect + "." + def.getValueAsString("mnemonic").str() + "<"
                          : dialect + "<" + body,
      .suffix = bracketed ? ">" : *closing + ">"};
}

void readEnums(const RecordKeeper &records, Dialect &dialect) {
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("EnumInfo")) {
    mlir::tblgen::EnumInfo info(def);
    Enum each = readEnum(info);
    std::string name = def->getName().str();
    if (!def->isAnonymous())
      dialect.enumBuilders.insert({name, EnumBuilder{name, each.name, info.getBitwidth()}});
    dialect.enums.insert({each.name, each});
  }
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("EnumAttr"))
    if (std::optional<EnumBuilder> builder = readDialectAttribute(*def))
      if (!def->isAnonymous())
        dialect.enumBuilders.insert({builder->name, *builder});
}

} // namespace keel::pygen
