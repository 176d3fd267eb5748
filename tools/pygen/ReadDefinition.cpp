// What the tables leave out: constraints, traits, formats, types and attributes.

#include "Fields.h"
#include "Names.h"
#include "Read.h"

#include "mlir/TableGen/EnumInfo.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
namespace tblgen = mlir::tblgen;

namespace keel::pygen {
namespace {

class DefinitionReader {
public:
  DefinitionReader(const RecordKeeper &records, Dialect &dialect)
      : records(records), dialect(dialect), definition(*dialect.definition), fields(records) {}

  void read();

private:
  auto all(StringRef kind) const { return records.getAllDerivedDefinitionsIfDefined(kind); }
  bool isOwn(const Record &def, StringRef field) const {
    return def.getValueAsDef(field)->getValueAsString("name") == dialect.name;
  }

  void readNames();
  json::Object readOp(const tblgen::Operator &op) const;
  json::Object readParametric(const Record &def) const;
  void readTrait(const Record &trait, json::Object &described) const;
  std::string opNamed(StringRef cppClass) const;

  const RecordKeeper &records;
  Dialect &dialect;
  Definition &definition;
  FieldWriter fields;
};

void append(json::Object &object, StringRef key, json::Value item) {
  object.try_emplace(key, json::Array()).first->second.getAsArray()->push_back(std::move(item));
}

json::Array namesIn(const Record &def, StringRef list) {
  return json::Array(
      map_range(def.getValueAsListOfStrings(list), [](StringRef name) { return name.str(); }));
}

json::Object readEffect(const Record &effect) {
  return json::Object{{"effect", effect.getValueAsString("effect").rsplit("::").second.str()},
                      {"resource", effect.getValueAsString("resource").rsplit("::").second.str()},
                      {"stage", effect.getValueAsInt("stage")},
                      {"full_region", effect.getValueAsBit("effectOnFullRegion")}};
}

bool isAboutMemory(const Record &def) {
  return def.getValueAsString("baseEffectName") == "::mlir::MemoryEffects::Effect";
}

void flattenTraits(ArrayRef<const Record *> traits, SetVector<const Record *> &flat) {
  for (const Record *trait : traits) {
    if (trait->isSubClassOf("TraitList")) {
      flattenTraits(trait->getValueAsListOfDefs("traits"), flat);
      continue;
    }
    if (trait->isSubClassOf("Interface"))
      flattenTraits(trait->getValueAsListOfDefs("baseInterfaces"), flat);
    flat.insert(trait);
  }
}

void readFormat(const Record &def, json::Object &described) {
  described["where"] = placeOf(def);
  if (std::optional<StringRef> format = def.getValueAsOptionalString("assemblyFormat"))
    described["format"] = format->str();
  else if (def.getValueAsBit("hasCustomAssemblyFormat"))
    append(described, "hand_written", "assembly_format");
}

} // namespace

/// The C++ class itself, if no record tells.
std::string DefinitionReader::opNamed(StringRef cppClass) const {
  std::string wanted = plainName(cppClass), found = wanted;
  for (const Record *def : all("Op")) {
    tblgen::Operator op(def);
    std::string name = plainName(op.getQualCppClassName());
    if (name == wanted ||
        (StringRef(name).ends_with("::" + wanted) && (found == wanted || isOwn(*def, "opDialect"))))
      found = op.getOperationName();
  }
  return found;
}

void DefinitionReader::readTrait(const Record &trait, json::Object &described) const {
  if (trait.isSubClassOf("PredTrait"))
    append(described, "conditions", fields.write(trait));
  if (trait.isSubClassOf("AllTypesMatch"))
    append(described, "same_types", namesIn(trait, "values"));
  auto text = [&](StringRef field) { return trait.getValueAsString(field).str(); };
  if (trait.isSubClassOf("TypesMatchWith"))
    append(described, "derived_types", json::Array{text("lhs"), text("rhs"), text("transformer")});
  if (trait.isSubClassOf("ShapedTypeMatchesElementCountAndTypes"))
    append(described, "derived_types",
           json::Array{text("shaped"), text("elements"), "getElementTypeOrSelf($_self)"});

  if (trait.isSubClassOf("SideEffectsTraitBase")) {
    if (!isAboutMemory(trait))
      return;
    described.try_emplace("effects", json::Array());
    for (const Record *effect : trait.getValueAsListOfDefs("effects"))
      append(described, "effects", readEffect(*effect));
  } else if (trait.isSubClassOf("NativeTrait") || trait.isSubClassOf("InterfaceTrait")) {
    auto [name, rest] = trait.getValueAsString("trait").split('<');
    json::Object entry{{"name", name.str()},
                       {"namespace", plainName(trait.getValueAsString("cppNamespace"))},
                       {"interface", trait.isSubClassOf("InterfaceTrait")},
                       {"where", placeOf(trait)}};
    if (name == "HasParent" || name == "SingleBlockImplicitTerminator")
      for (StringRef cppClass : split(rest.rsplit('>').first, ','))
        append(entry, "ops", opNamed(cppClass));
    append(described, "traits", std::move(entry));
  } else if (trait.getName() == "FirstAttrDerivedResultType") {
    described["typed_by_first_attribute"] = true;
  }
}

json::Object DefinitionReader::readOp(const tblgen::Operator &op) const {
  json::Object described{{"members", json::Array()}};
  auto add = [&](json::Object field,
                 tblgen::Operator::var_decorator_range decorators = {nullptr, nullptr}) {
    for (tblgen::Operator::VariableDecorator decorator : decorators) {
      if (!decorator.getDef().isSubClassOf("SideEffect") || !isAboutMemory(decorator.getDef()))
        continue;
      json::Object effect = readEffect(decorator.getDef());
      effect["member"] = described.getArray("members")->size();
      append(described, "effects", std::move(effect));
    }
    append(described, "members", std::move(field));
  };
  for (auto [index, result] : enumerate(op.getResults()))
    add(fields.write(result), op.getResultDecorators(index));
  for (auto [index, argument] : enumerate(op.getArgs())) {
    if (auto *attribute = dyn_cast<tblgen::NamedAttribute *>(argument))
      add(fields.write(attribute->attr), op.getArgDecorators(index));
    else if (auto *property = dyn_cast<tblgen::NamedProperty *>(argument))
      add(fields.write(property->prop));
    else
      add(fields.write(*cast<tblgen::NamedTypeConstraint *>(argument)), op.getArgDecorators(index));
  }
  for (const tblgen::NamedSuccessor &successor : op.getSuccessors())
    add(fields.write(successor.constraint.getDef()));
  for (const tblgen::NamedRegion &region : op.getRegions())
    add(fields.write(region.constraint.getDef()));

  for (const tblgen::Trait &trait : op.getTraits())
    readTrait(trait.getDef(), described);
  described["properties"] = op.getDialect().usePropertiesForAttributes();
  described["infers_types"] = op.allResultTypesKnown();

  const Record &def = op.getDef();
  readFormat(def, described);
  std::pair<StringRef, StringRef> hooks[] = {{"hasVerifier", "verify_invariants"},
                                             {"hasRegionVerifier", "verify_region_invariants"},
                                             {"hasFolder", "fold"},
                                             {"hasCanonicalizer", "canonicalize"},
                                             {"hasCanonicalizeMethod", "canonicalize"}};
  for (auto [field, method] : hooks)
    if (def.getValueAsBit(field))
      append(described, "hand_written", method);
  return described;
}

json::Object DefinitionReader::readParametric(const Record &def) const {
  tblgen::AttrOrTypeDef parametric(&def);
  json::Object described{{"name", definedName(def).substr(1)},
                         {"mnemonic", mnemonicOf(def)},
                         {"class_name", pythonName(parametric.getCppClassName())},
                         {"doc", def.getValueAsString("summary").str()},
                         {"members", json::Array()}};
  for (const tblgen::AttrOrTypeParameter &parameter : parametric.getParameters()) {
    json::Object field = fields.write(parameter);
    field["python_name"] = parameterName(parameter.getName());
    append(described, "members", std::move(field));
  }
  SetVector<const Record *> traits;
  flattenTraits(def.getValueAsListOfDefs("traits"), traits);
  for (const Record *trait : traits)
    readTrait(*trait, described);
  readFormat(def, described);
  if (parametric.genVerifyDecl())
    append(described, "hand_written", "verify_invariants");
  return described;
}

/// What C++ text can mention.
void DefinitionReader::readNames() {
  for (const Record *def : all("EnumInfo")) {
    tblgen::EnumInfo info(def);
    json::Object described{{"width", info.getBitwidth()}, {"cases", json::Array()}};
    for (const tblgen::EnumCase &each : info.getAllCases())
      append(described, "cases",
             json::Array{each.getSymbol().str(), each.getValue(), each.getStr().str()});
    if (info.isBitEnum()) {
      described["separator"] = def->getValueAsString("separator").str();
      described["prefers_groups"] = info.printBitEnumPrimaryGroups();
    }
    definition.enums[enumKey(*def)] = std::move(described);
    if (info.genSpecializedAttr())
      definition.classes[plainName(def->getValueAsString("storageType"))] =
          json::Array{"enum", enumKey(*def)};
  }
  for (const Record *def : all("AttrOrTypeDef")) {
    if (def->getValueAsDef("dialect")->getValueAsString("name") == "builtin")
      continue;
    definition.classes[plainName(def->getValueAsString("cppType"))] =
        json::Array{"defined", definedName(*def)};
    if (!def->isSubClassOf("EnumAttr"))
      continue;
    EnumBuilder spelling = readDialectAttribute(*def).value_or(EnumBuilder());
    definition.enumAttributes[definedName(*def)] =
        json::Array{enumKey(*def->getValueAsDef("enum")), spelling.prefix, spelling.suffix};
  }
  for (StringRef kind : {"TypeInterface", "AttrInterface"})
    for (const Record *def : all(kind)) {
      std::string name =
          (def->getValueAsString("cppNamespace") + "::" + def->getValueAsString("cppInterfaceName"))
              .str();
      definition.classes[plainName(name)] =
          json::Array{"interface", StringRef(name).ltrim(':').str()};
    }
  for (const Record *def : all("Dialect")) {
    std::string name = def->getValueAsString("name").str();
    if (name == dialect.name)
      definition.cppNamespace = plainName(def->getValueAsString("cppNamespace"));
    else if (!is_contained(definition.dependencies, name))
      definition.dependencies.push_back(name);
  }
}

void DefinitionReader::read() {
  readNames();
  for (const Record *def : all("Op"))
    if (isOwn(*def, "opDialect")) {
      tblgen::Operator op(def);
      definition.ops.insert({op.getOperationName(), readOp(op)});
    }
  for (const Record *def : all("AttrOrTypeDef"))
    if (isOwn(*def, "dialect"))
      (def->isSubClassOf("TypeDef") ? definition.types : definition.attributes)
          .insert({definedName(*def), readParametric(*def)});
}

void readDefinition(const RecordKeeper &records, Dialect &dialect) {
  DefinitionReader(records, dialect).read();
}

} // namespace keel::pygen
