#include "Fields.h"

#include "mlir/TableGen/EnumInfo.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
namespace tblgen = mlir::tblgen;

namespace keel::pygen {

std::string plainName(StringRef cppName) {
  std::string joined = substitute(cppName.trim(), " ", "");
  StringRef name = joined;
  for (StringRef prefix : {"::", "mlir::", "llvm::", "std::"})
    name.consume_front(prefix);
  return name.str();
}

std::string mnemonicOf(const Record &def) {
  if (std::optional<StringRef> mnemonic = def.getValueAsOptionalString("mnemonic"))
    return mnemonic->str();
  StringRef name = def.getValueAsString("cppClassName");
  std::ignore = name.consume_back("Type") || name.consume_back("Attr");
  return convertToSnakeFromCamelCase(name);
}

std::string definedName(const Record &def) {
  bool isType = def.isSubClassOf("TypeDef");
  std::string sigil = isType ? "!" : "#";
  if (const auto *name = dyn_cast<StringInit>(def.getValueInit(isType ? "typeName" : "attrName")))
    return sigil + name->getValue().str();
  return sigil + def.getValueAsDef("dialect")->getValueAsString("name").str() + "." +
         mnemonicOf(def);
}

std::string enumKey(const Record &info) {
  return plainName(
      (info.getValueAsString("cppNamespace") + "::" + info.getValueAsString("className")).str());
}

FieldWriter::FieldWriter(const RecordKeeper &records) : conditions(records) {
  auto add = [&](const std::string &name, const Record *def) {
    classes[name] = def;
    classes.try_emplace(StringRef(name).rsplit("::").second, def);
  };
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("AttrOrTypeDef"))
    add(plainName(def->getValueAsString("cppType")), def);
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("EnumInfo"))
    add(enumKey(*def), def);
  for (StringRef kind : {"TypeInterface", "AttrInterface"})
    for (const Record *def : records.getAllDerivedDefinitionsIfDefined(kind))
      add(plainName((def->getValueAsString("cppNamespace") +
                     "::" + def->getValueAsString("cppInterfaceName"))
                        .str()),
          def);
  classes.erase("");
}

json::Object FieldWriter::write(const Record &constraint) const {
  json::Object field{{"summary", constraint.getValueAsString("summary").str()}};
  if (std::string condition = conditions.write(constraint); !condition.empty())
    field["constraint"] = json::Array{"cpp", condition};
  return field;
}

/// A type or attribute with a syntax of its own is written without its name where that is known.
json::Array FieldWriter::syntaxOfClass(StringRef name, bool isType) const {
  static const Regex denseArray("^Dense(Bool|I8|I16|I32|I64|F32|F64)ArrayAttr$");
  if (SmallVector<StringRef> match; denseArray.match(name, &match))
    return json::Array{"dense_array", match[1] == "Bool" ? "i1" : match[1].lower()};
  const Record *def = classes.lookup(name);
  bool hasSyntax = def && def->isSubClassOf("AttrOrTypeDef") &&
                   def->getValueAsDef("dialect")->getValueAsString("name") != "builtin" &&
                   (def->getValueAsOptionalString("assemblyFormat") ||
                    def->getValueAsBit("hasCustomAssemblyFormat"));
  return json::Array{isType ? "type" : "attribute", hasSyntax ? definedName(*def) : ""};
}

json::Array FieldWriter::syntaxOf(StringRef cppType) const {
  static const Regex container("^(optional|ArrayRef|SmallVector|vector)<(.*)>$");
  static const Regex sized("^(u?)int([0-9]+)_t$");
  std::string name = plainName(cppType);
  name = StringSwitch<std::string>(name)
             .Case("int", "int32_t")
             .Cases({"unsigned", "unsignedint"}, "uint32_t")
             .Case("long", "int64_t")
             .Case("size_t", "uint64_t")
             .Default(name);
  SmallVector<StringRef> match;
  if (container.match(name, &match))
    return match[1] == "optional" ? syntaxOf(match[2]) : json::Array{"list", syntaxOf(match[2])};
  if (sized.match(name, &match))
    return json::Array{"integer", (match[1] + "i" + match[2]).str()};
  StringRef word = StringSwitch<StringRef>(name)
                       .Case("bool", "bool")
                       .Case("APInt", "big_integer")
                       .Cases({"StringRef", "string"}, "string")
                       .Case("AffineMap", "affine_map")
                       .Default("");
  if (!word.empty())
    return json::Array{word};
  if (name == "float" || name == "double" || name == "APFloat")
    return json::Array{"float", name == "float" ? "f32" : "f64"};

  const Record *def = classes.lookup(name);
  if (def && def->isSubClassOf("EnumInfo"))
    return json::Array{"enum", enumKey(*def)};
  StringRef text = name;
  if (text.ends_with("Type") || (def && def->isSubClassOf("TypeConstraint")))
    return syntaxOfClass(name, /*isType=*/true);
  if (text.ends_with("Attr") || text == "Attribute" || def)
    return syntaxOfClass(name, /*isType=*/false);
  return json::Array{"custom", name.substr(name.rfind(':') + 1)};
}

json::Object FieldWriter::write(const tblgen::NamedTypeConstraint &values) const {
  const tblgen::TypeConstraint &constraint = values.constraint;
  json::Object field = write(constraint.getDef());
  field["syntax"] = syntaxOfClass(plainName(constraint.getCppType()), /*isType=*/true);
  if (std::optional<StringRef> call = constraint.getBuilderCall())
    field["type"] = call->str();
  return field;
}

json::Object FieldWriter::write(const tblgen::Attribute &attribute) const {
  json::Object field = write(attribute.getDef());
  const Record &base = attribute.getBaseAttr().getDef();
  if (base.isSubClassOf("EnumAttrInfo"))
    field["syntax"] = json::Array{"enum_keyword", enumKey(base)};
  else if (base.getName() == "SymbolNameAttr")
    field["syntax"] = json::Array{"symbol"};
  else
    field["syntax"] = syntaxOfClass(plainName(attribute.getStorageType()), /*isType=*/false);
  if (std::optional<tblgen::Type> type = attribute.getValueType())
    if (std::optional<StringRef> call = type->getBuilderCall())
      field["type"] = call->str();
  if (attribute.hasDefaultValue() && attribute.isConstBuildable() &&
      plainName(attribute.getStorageType()) != "UnitAttr")
    field["default"] =
        substitute(attribute.getConstBuilderTemplate(), "$0", attribute.getDefaultValue());
  return field;
}

json::Array FieldWriter::syntaxOfProperty(const Record &def) const {
  if (def.isSubClassOf("DefaultValuedProp") || def.isSubClassOf("ConfinedProp"))
    return syntaxOfProperty(*def.getValueAsDef("baseProperty"));
  if (def.isSubClassOf("_cls_UnitProp"))
    return json::Array{"flag"};
  json::Array syntax = syntaxOf(def.getValueAsString("interfaceType"));
  if (def.isSubClassOf("IntArrayProp"))
    return json::Array{"dense_array", syntax[1].getAsArray()->back()};
  bool isPlain = def.isSubClassOf("IntProp") || def.isSubClassOf("_cls_StringProp") ||
                 (def.isSubClassOf("EnumProp") && !def.getValue("mnemonic"));
  if (isPlain)
    return syntax;
  return json::Array{"custom", def.isAnonymous()
                                   ? def.getDirectSuperClasses().front().first->getName().str()
                                   : def.getName().str()};
}

json::Object FieldWriter::write(const tblgen::Property &property) const {
  json::Object field = write(property.getDef());
  json::Array syntax = syntaxOfProperty(property.getDef());
  // The predicate of a property that is stored in a form of ours is about a C++ value.
  field["unwrapped"] = true;
  if (property.hasDefaultValue() && property.getDefaultValue() != "std::nullopt")
    field["default"] = property.getDefaultValue().str();
  field["syntax"] = std::move(syntax);
  return field;
}

/// What a default-constructed value is, or "" for a null one.
static StringRef emptyValue(StringRef cppType, const json::Array &syntax) {
  if (StringRef(plainName(cppType)).starts_with("optional<"))
    return "";
  return StringSwitch<StringRef>(*syntax.front().getAsString())
      .Case("list", "{}")
      .Case("string", "\"\"")
      .Cases({"integer", "bool", "float", "enum", "big_integer"}, "0")
      .Default("");
}

json::Object FieldWriter::write(const tblgen::AttrOrTypeParameter &parameter) const {
  json::Array syntax = syntaxOf(parameter.getCppType());
  StringRef kind = *syntax.front().getAsString();
  const auto *init = dyn_cast<DefInit>(parameter.getDef());
  const Record *def = init ? init->getDef() : nullptr;

  json::Object field;
  if (std::optional<tblgen::Constraint> constraint = parameter.getConstraint()) {
    field = write(constraint->getDef());
  } else if (std::string name = plainName(parameter.getCppType());
             (kind == "type" || kind == "attribute") && !StringRef(name).contains('<')) {
    field["summary"] = name;
    field["constraint"] = json::Array{"cpp", "isa<" + name + ">($_self)"};
  }
  field["name"] = parameter.getName().str();
  field["unwrapped"] = true;
  field["self_type"] = def && def->isSubClassOf("AttributeSelfTypeParameter");

  field["arity"] = "one";
  if (std::optional<StringRef> value = parameter.getDefaultValue()) {
    if (*value == (parameter.getCppStorageType() + "()").str() || *value == "std::nullopt")
      value = emptyValue(parameter.getCppType(), syntax);
    field["arity"] = value->empty() ? "optional" : "defaulted";
    if (!value->empty())
      field["default"] = value->str();
  }

  bool isStock =
      def && (def->isSubClassOf("EnumParameter") || def->isSubClassOf("StringRefParameter"));
  if (!isStock && (parameter.getParser() || parameter.getPrinter()))
    field["written_by"] = def->isAnonymous()
                              ? def->getDirectSuperClasses().front().first->getName().str()
                              : def->getName().str();
  field["syntax"] = std::move(syntax);
  return field;
}

} // namespace keel::pygen
