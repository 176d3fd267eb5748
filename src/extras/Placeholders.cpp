#include "extras/Placeholders.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using LLVM::DICompileUnitAttr;
using LLVM::LLVMStructType;

namespace keel {
namespace {

constexpr StringLiteral numberKey = "builtin.pickled", typeKey = "type",
                        splitFileKey = "splitDebugFilename";
constexpr StringLiteral definedPrefix = "builtin.pickled.defined.",
                        declaredPrefix = "builtin.pickled.declared.",
                        opaquePrefix = "builtin.pickled.opaque.";

/// The properties of an unregistered op, which MLIR's walkers and replacers pass over.
Attribute *opaqueProperties(Operation *op) {
  return op->isRegistered() ? nullptr : op->getPropertiesStorage().as<Attribute *>();
}

template <typename T>
AttrTypeReplacer::ReplaceFnResult<T> finished(T replacement) {
  return {{replacement, WalkResult::skip()}};
}

void replaceEverywhere(Operation *root, AttrTypeReplacer &replacer) {
  // This attribute hides its parts too.
  replacer.addReplacement([&](DataLayoutEntryAttr entry) {
    Attribute value = replacer.replace(entry.getValue());
    if (auto type = dyn_cast<Type>(entry.getKey()))
      return finished<Attribute>(DataLayoutEntryAttr::get(replacer.replace(type), value));
    return finished<Attribute>(DataLayoutEntryAttr::get(cast<StringAttr>(entry.getKey()), value));
  });
  root->walk([&](Operation *op) {
    Attribute *properties = opaqueProperties(op);
    replacer.replaceElementsIn(op, /*replaceAttrs=*/!properties, /*replaceLocs=*/true,
                               /*replaceTypes=*/true);
    if (!properties)
      return;
    // The replacer would move an attribute into a property of the same name.
    op->setDiscardableAttrs(cast<DictionaryAttr>(replacer.replace(op->getRawDictionaryAttrs())));
    if (*properties)
      *properties = replacer.replace(*properties);
  });
}

/// MLIR's bytecode leaves out the name of the split file.
Attribute withParts(DICompileUnitAttr unit, Attribute id, StringAttr splitFile) {
  return DICompileUnitAttr::get(cast<DistinctAttr>(id), unit.getSourceLanguage(), unit.getFile(),
                                unit.getProducer(), unit.getIsOptimized(), unit.getEmissionKind(),
                                unit.getNameTableKind(), splitFile);
}

Type structPlaceholder(LLVMStructType named, AttrTypeReplacer &replacer) {
  MLIRContext *context = named.getContext();
  StringRef prefix = !named.isOpaque()       ? definedPrefix
                     : named.isInitialized() ? opaquePrefix
                                             : declaredPrefix;
  SmallVector<Type> elements{LLVMStructType::getOpaque((prefix + named.getName()).str(), context)};
  if (named.isOpaque())
    return LLVMStructType::getLiteral(context, elements);
  for (Type element : named.getBody())
    elements.push_back(replacer.replace(element));
  return LLVMStructType::getLiteral(context, elements, named.isPacked());
}

/// The struct that `literal` stands for, or null if it is no placeholder. As in LLVM's linker, it
/// gets a suffix if the context has another struct of its name.
Type structFor(LLVMStructType literal, AttrTypeReplacer &replacer) {
  auto marker =
      literal.getBody().empty() ? nullptr : dyn_cast<LLVMStructType>(literal.getBody()[0]);
  if (!marker || !marker.isIdentified())
    return {};
  MLIRContext *context = literal.getContext();
  StringRef name = marker.getName();
  if (name.consume_front(declaredPrefix))
    return LLVMStructType::getIdentified(context, name);
  bool isOpaque = name.consume_front(opaquePrefix);
  if (!isOpaque && !name.consume_front(definedPrefix))
    return {};

  SmallVector<Type> body = llvm::map_to_vector(
      literal.getBody().drop_front(), [&](Type element) { return replacer.replace(element); });
  for (unsigned suffix = 0;; ++suffix) {
    std::string candidate = suffix ? (name + "." + Twine(suffix)).str() : name.str();
    auto named = isOpaque ? LLVMStructType::getOpaque(candidate, context)
                          : LLVMStructType::getIdentified(context, candidate);
    if (isOpaque ? named.isOpaque() : succeeded(named.setBody(body, literal.isPacked())))
      return named;
  }
}

} // namespace

ShapedType resourcePartType(MLIRContext *context, Attribute encoding) {
  return RankedTensorType::get({0}, IntegerType::get(context, 8), encoding);
}

PickleNeeds findPickleNeeds(Operation *root) {
  PickleNeeds needs;
  AttrTypeWalker walker;
  walker.addWalk([&](Attribute attribute) {
    needs.placeholders |= isa<DistinctAttr, DenseResourceElementsAttr>(attribute);
    needs.unregisteredDialects |= isa<OpaqueAttr>(attribute);
    // These do not list their type among their parts.
    if (auto elements = dyn_cast<DenseElementsAttr>(attribute))
      walker.walk(elements.getType());
    if (auto entry = dyn_cast<DataLayoutEntryAttr>(attribute)) {
      walker.walk(entry.getValue());
      if (auto key = dyn_cast<Type>(entry.getKey()))
        walker.walk(key);
    }
  });
  walker.addWalk([&](Type type) {
    auto record = dyn_cast<LLVMStructType>(type);
    needs.placeholders |= record && record.isIdentified();
    needs.unregisteredDialects |= isa<OpaqueType>(type);
  });
  auto visitLocation = [&](Location location) {
    // Most ops have a location of their own, which is not worth remembering.
    if (!isa<FileLineColRange>(location))
      walker.walk(LocationAttr(location));
  };
  root->walk([&](Operation *op) {
    if (!op->isRegistered())
      needs.unregisteredDialects |=
          !op->getDialect() || !op->getDialect()->allowsUnknownOperations();
    visitLocation(op->getLoc());
    walker.walk(op->getRawDictionaryAttrs());
    NamedAttrList inherent;
    op->getName().populateInherentAttrs(op, inherent);
    for (NamedAttribute attribute : inherent)
      walker.walk(attribute.getValue());
    if (Attribute *properties = opaqueProperties(op); properties && *properties)
      walker.walk(*properties);
    for (Type type : op->getResultTypes())
      walker.walk(type);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments()) {
          walker.walk(argument.getType());
          visitLocation(argument.getLoc());
        }
  });
  return needs;
}

std::vector<Attribute> insertPlaceholders(Operation *root) {
  Builder builder(root->getContext());
  llvm::MapVector<Attribute, int64_t> numbers;
  auto numberOf = [&](Attribute part) {
    int64_t number = numbers.try_emplace(part, numbers.size()).first->second;
    return builder.getNamedAttr(numberKey, builder.getI64IntegerAttr(number));
  };

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DistinctAttr distinct) {
    return finished<Attribute>(DistinctAttr::create(builder.getDictionaryAttr(numberOf(distinct))));
  });
  replacer.addReplacement(
      [&](DICompileUnitAttr unit) -> AttrTypeReplacer::ReplaceFnResult<Attribute> {
        if (!unit.getSplitDebugFilename())
          return std::nullopt;
        NamedAttribute file(splitFileKey, unit.getSplitDebugFilename());
        auto id = DistinctAttr::create(builder.getDictionaryAttr({numberOf(unit.getId()), file}));
        return finished(withParts(unit, id, {}));
      });
  replacer.addReplacement([&](DenseResourceElementsAttr resource) {
    auto part = DenseResourceElementsAttr::get(resourcePartType(root->getContext()),
                                               resource.getRawHandle());
    NamedAttribute type(typeKey, TypeAttr::get(replacer.replace(resource.getType())));
    Attribute tag = builder.getDictionaryAttr({numberOf(part), type});
    return finished<Attribute>(
        DenseElementsAttr::get(resourcePartType(root->getContext(), tag), ArrayRef<int8_t>()));
  });
  replacer.addReplacement([&](LLVMStructType record) -> AttrTypeReplacer::ReplaceFnResult<Type> {
    return record.isIdentified() ? finished(structPlaceholder(record, replacer)) : std::nullopt;
  });
  replaceEverywhere(root, replacer);
  return {numbers.keys().begin(), numbers.keys().end()};
}

LogicalResult fillPlaceholders(Operation *root, ArrayRef<Attribute> parts) {
  bool allFit = true;
  // Null for what is no placeholder.
  auto partFor = [&]<typename Part>(DictionaryAttr tag, Part) {
    auto number = tag ? tag.getAs<IntegerAttr>(numberKey) : nullptr;
    Part part = number && number.getValue().ult(parts.size())
                    ? dyn_cast<Part>(parts[number.getValue().getZExtValue()])
                    : nullptr;
    allFit &= part || !number;
    return part;
  };

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DistinctAttr distinct) {
    auto part = partFor(dyn_cast<DictionaryAttr>(distinct.getReferencedAttr()), DistinctAttr());
    return finished<Attribute>(part ? part : distinct);
  });
  replacer.addReplacement(
      [&](DICompileUnitAttr unit) -> AttrTypeReplacer::ReplaceFnResult<Attribute> {
        auto tag = dyn_cast<DictionaryAttr>(unit.getId().getReferencedAttr());
        auto file = tag && tag.contains(numberKey) ? tag.getAs<StringAttr>(splitFileKey) : nullptr;
        return file ? finished(withParts(unit, replacer.replace(unit.getId()), file))
                    : std::nullopt;
      });
  replacer.addReplacement([&](DenseIntOrFPElementsAttr dense) {
    auto tensor = dyn_cast<RankedTensorType>(dense.getType());
    auto tag = tensor ? dyn_cast_if_present<DictionaryAttr>(tensor.getEncoding()) : nullptr;
    auto type = tag ? tag.getAs<TypeAttr>(typeKey) : nullptr;
    auto shaped = type ? dyn_cast<ShapedType>(replacer.replace(type.getValue())) : nullptr;
    auto part = shaped ? partFor(tag, DenseResourceElementsAttr()) : nullptr;
    return finished(part ? DenseResourceElementsAttr::get(shaped, part.getRawHandle())
                         : Attribute(dense));
  });
  replacer.addReplacement([&](LLVMStructType record) -> AttrTypeReplacer::ReplaceFnResult<Type> {
    Type named = record.isIdentified() ? record : structFor(record, replacer);
    return named ? finished(named) : std::nullopt;
  });
  replaceEverywhere(root, replacer);
  if (!allFit)
    return emitError(root->getLoc(), "the pickle refers to a shared part that it does not have");
  return success();
}

} // namespace keel
