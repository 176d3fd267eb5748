// The types and attributes of a dialect whose C++ is compiled into a plug-in.

#include "Fields.h"
#include "Names.h"
#include "Read.h"

#include "mlir/TableGen/Dialect.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
namespace tblgen = mlir::tblgen;

namespace keel::pygen {
namespace {

class KindReader {
public:
  explicit KindReader(const RecordKeeper &records) : fields(records) {
    for (const Record *def : records.getAllDerivedDefinitionsIfDefined("EnumInfo"))
      enums[enumKey(*def)] = pythonName(def->getValueAsString("className"));
  }

  CompiledKind read(const tblgen::AttrOrTypeDef &def) const;

private:
  CompiledParameter readParameter(StringRef name, StringRef cppType,
                                  std::optional<StringRef> fallback) const;
  void annotate(const json::Array &syntax, CompiledParameter &parameter) const;

  FieldWriter fields;
  StringMap<std::string> enums;
};

} // namespace

void KindReader::annotate(const json::Array &syntax, CompiledParameter &parameter) const {
  StringRef word = *syntax.front().getAsString();
  if (word == "list") {
    annotate(*syntax[1].getAsArray(), parameter);
    parameter.input = "_typing.Sequence[" + parameter.input + "]";
    parameter.output = "_builtins.list[" + parameter.output + "]";
  } else if (word == "enum") {
    parameter.enumName = enums.lookup(*syntax[1].getAsString());
    parameter.output = "_enums." + parameter.enumName;
    parameter.input = "_builtins.int | _builtins.str";
  } else {
    parameter.input = parameter.output = StringSwitch<StringRef>(word)
                                             .Cases({"integer", "big_integer"}, "_builtins.int")
                                             .Case("bool", "_builtins.bool")
                                             .Case("float", "_builtins.float")
                                             .Case("string", "_builtins.str")
                                             .Case("affine_map", "_ir.AffineMap")
                                             .Case("type", "_ir.Type")
                                             .Cases({"attribute", "dense_array"}, "_ir.Attribute")
                                             .Default("_typing.Any");
  }
}

CompiledParameter KindReader::readParameter(StringRef name, StringRef cppType,
                                            std::optional<StringRef> fallback) const {
  CompiledParameter parameter{.name = parameterName(name), .cppType = cppType.str()};
  std::string text = substitute(fallback.value_or(""), "$_ctxt", "request.context");
  text = substitute(text, "$_builder", "::mlir::Builder(request.context)");
  if (!StringRef(text).contains('$'))
    parameter.fallback = text;

  std::string plain = plainName(cppType);
  annotate(fields.syntaxOf(cppType), parameter);
  if (plain == "StringAttr")
    parameter.input = (parameter.output = "_ir.StringAttr") + " | _builtins.str";
  bool isOptional = StringRef(plain).starts_with("optional<");
  bool canBeNull = StringRef(parameter.output).starts_with("_ir.") &&
                   StringRef(parameter.fallback).ends_with("()");
  if (isOptional || canBeNull)
    parameter.output += " | None";
  if (isOptional || !parameter.fallback.empty())
    parameter.input += " | None";
  return parameter;
}

CompiledKind KindReader::read(const tblgen::AttrOrTypeDef &def) const {
  CompiledKind kind{.name = definedName(*def.getDef()),
                    .className = pythonName(def.getCppClassName()),
                    .cppNamespace = def.getDialect().getCppNamespace().ltrim(':').str(),
                    .cppDialect = def.getDialect().getCppClassName(),
                    .cppClass = def.getCppClassName().str(),
                    .doc = def.getDef()->getValueAsString("summary").str()};
  std::vector<CompiledParameter> declared;
  for (const tblgen::AttrOrTypeParameter &each : def.getParameters()) {
    declared.push_back(readParameter(each.getName(), each.getCppType(), each.getDefaultValue()));
    declared.back().accessor = each.getAccessorName();
  }
  if (def.genAccessors() && def.genStorageClass())
    kind.parameters = declared;

  kind.isChecked = !declared.empty() && (def.genVerifyDecl() || def.genVerifyInvariantsImpl());
  if (declared.empty() || !def.skipDefaultBuilders()) {
    kind.builder = declared;
  } else if (!def.getBuilders().empty()) {
    const tblgen::AttrOrTypeBuilder &builder = def.getBuilders().front();
    kind.takesContext = !builder.hasInferredContextParameter();
    kind.builder.emplace();
    for (auto [index, each] : enumerate(builder.getParameters()))
      kind.builder->push_back(readParameter(each.getName().value_or("arg" + std::to_string(index)),
                                            each.getCppType(), each.getDefaultValue()));
  }
  return kind;
}

void readKinds(const RecordKeeper &records, Dialect &dialect) {
  KindReader reader(records);
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("AttrOrTypeDef"))
    if (def->getValueAsDef("dialect")->getValueAsString("name") == dialect.name)
      dialect.kinds->insert({definedName(*def), reader.read(tblgen::AttrOrTypeDef(def))});
}

} // namespace keel::pygen
