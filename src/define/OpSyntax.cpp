// From what a Format has parsed to an op, and from an op to what it prints.

#include "define/OpModel.h"

#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;

namespace keel::define {

static Whole wholeOf(Kind kind) {
  return kind == Kind::Operand  ? allOperands
         : kind == Kind::Result ? allResults
         : kind == Kind::Region ? allRegions
                                : allSuccessors;
}

static void printOpName(Operation *op, OpAsmPrinter &printer, StringRef defaultDialect) {
  auto [dialect, name] = op->getName().getStringRef().split('.');
  printer << (dialect == defaultDialect && !name.contains('.') ? name
                                                               : op->getName().getStringRef());
}

void OpModel::readFormat(const Entry &entry, Loader &loader) {
  if (!entry.has("format"))
    return;
  format.emplace(entry.text("format"), fields, /*isOfOp=*/true, loader);
  llvm::BitVector known(fields.size());
  for (auto [index, field] : llvm::enumerate(fields)) {
    bool isValue = field.kind == Kind::Operand || field.kind == Kind::Result;
    known[index] = !isValue || format->writesTypesOf(index) ||
                   format->writesTypesOf(format->variableOf(wholeOf(field.kind)));
    if (const Expression *code = field.type.expression();
        code && field.isAttribute() && format->writes(index))
      code->require(loader);
  }
  bool writesNoResult =
      llvm::none_of(membersOf(Kind::Result), [&](size_t index) { return known[index]; });
  parsing = typeRules.plan(known, [](const Field &) { return true; });
  for (const Expression *code : typeRules.expressionsOf(parsing))
    code->require(loader);

  for (auto [index, field] : llvm::enumerate(fields)) {
    if (known[index])
      continue;
    bool mayBeInferred = field.kind == Kind::Result && writesNoResult;
    if (mayBeInferred && hooks.inferResultTypes)
      parserInfersResults = true;
    else if (mayBeInferred && isFromTableGen)
      return loader.lack({asText(spec.className).str() + ".infer_result_types", "",
                          "its format leaves the result types to C++"});
    else
      format->fail("the format needs type($" + field.name +
                   "), since nothing else gives that type");
  }
}

ParseResult OpModel::finishAttributes(OpAsmParser &parser, MutableArrayRef<Parsed> parts,
                                      OperationState &state) const {
  for (Whole whole : {attrDict, propDict}) {
    Attribute given = parts[format->variableOf(whole)].attribute;
    if (given && !isa<DictionaryAttr>(given))
      return parser.emitError(parser.getNameLoc(), "expected a dictionary of properties");
    if (given)
      state.attributes.append(cast<DictionaryAttr>(given).getValue());
  }
  ArrayRef<StringAttr> names = state.name.getAttributeNames();
  for (auto [index, field] : llvm::enumerate(fields)) {
    if (field.arity == Arity::Nested && format->writes(index))
      parts[spec.members[index].related].attribute =
          parser.getBuilder().getDenseI32ArrayAttr(parts[index].sizes);
  }
  for (auto [index, field] : llvm::enumerate(fields)) {
    if (!field.isAttribute())
      continue;
    if (Attribute &value = parts[index].attribute)
      state.attributes.append(names[slots[index]], value);
    else
      value = state.attributes.get(names[slots[index]]);
  }
  if (std::optional<NamedAttribute> twice = state.attributes.findDuplicate())
    return parser.emitError(parser.getNameLoc(), "attribute '")
           << twice->getName().getValue() << "' occurs more than once in the attribute list";
  return success();
}

ParseResult OpModel::finishValues(OpAsmParser &parser, MutableArrayRef<Parsed> parts,
                                  OperationState &state) const {
  auto report = [&] { return parser.emitError(parser.getNameLoc()); };
  auto storeSizes = [&](Kind kind, auto list) {
    SmallVector<int32_t> sizes;
    for (size_t index : membersOf(kind))
      sizes.push_back((parts[index].*list).size());
    state.attributes.set(sizesNameOf(kind), parser.getBuilder().getDenseI32ArrayAttr(sizes));
  };
  // Shares what `operands` or `type(results)` has parsed among the members.
  auto share = [&](Kind kind, auto list) {
    ArrayRef all = parts[format->variableOf(wholeOf(kind))].*list;
    Layout layout(fields.size());
    if (!divide(kind, all.size(), state.attributes.get(sizesNameOf(kind)), layout, report))
      return false;
    for (size_t index : membersOf(kind))
      llvm::append_range(parts[index].*list, all.slice(layout[index].start, layout[index].size));
    return true;
  };
  bool hasAllOperands = format->writes(format->variableOf(allOperands));
  bool hasAllResults = format->writesTypesOf(format->variableOf(allResults));
  if (!hasAllOperands && isSegmented(Kind::Operand))
    storeSizes(Kind::Operand, &Parsed::operands);
  if ((hasAllOperands && !share(Kind::Operand, &Parsed::operands)) ||
      (format->writesTypesOf(format->variableOf(allOperands)) &&
       !share(Kind::Operand, &Parsed::types)) ||
      (hasAllResults && !share(Kind::Result, &Parsed::types)))
    return failure();
  if (std::optional<unsigned> unknown = typeRules.follow(parsing, parts, parser.getContext()))
    return report() << "has no type for '" << fields[*unknown].name
                    << "' with these types and attributes";

  for (size_t index : membersOf(Kind::Operand))
    if (parser.resolveOperands(parts[index].operands, parts[index].types, parser.getNameLoc(),
                               state.operands))
      return failure();
  if (parserInfersResults)
    return inferTypes(state.name, state.location, /*isQuiet=*/false,
                      ValueRange(state.operands).getTypes(), state.attributes, state.types);
  for (size_t index : membersOf(Kind::Result))
    state.addTypes(parts[index].types);
  if (!hasAllResults && isSegmented(Kind::Result))
    storeSizes(Kind::Result, &Parsed::types);
  return success();
}

void OpModel::finishRegions(OpAsmParser &parser, MutableArrayRef<Parsed> parts,
                            OperationState &state) const {
  bool hasAll = format->writes(format->variableOf(allRegions));
  for (auto [index, part] : llvm::enumerate(parts)) {
    const Field &field = format->fieldOf(index);
    state.addSuccessors(part.successors);
    if (field.kind == Kind::Region && field.arity == Arity::One && part.regions.empty() && !hasAll)
      state.addRegion();
    for (std::unique_ptr<Region> &region : part.regions) {
      if (has(traits::singleBlock) && region->empty())
        region->emplaceBlock();
      if (!implicitTerminator.empty())
        impl::ensureRegionTerminator(
            *region, parser.getBuilder(), state.location, [&](OpBuilder &, Location location) {
              return Operation::create(OperationState(location, implicitTerminator));
            });
      state.addRegion(std::move(region));
    }
  }
}

ParseResult OpModel::parse(OpAsmParser &parser, OperationState &state) const {
  if (!format) {
    Builder &builder = parser.getBuilder();
    auto buildType = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results, auto,
                        std::string &) { return builder.getFunctionType(inputs, results); };
    return function_interface_impl::parseFunctionOp(
        parser, state, /*allowVariadic=*/false, builder.getStringAttr(functionTypeName), buildType,
        builder.getStringAttr(argumentAttrsName), builder.getStringAttr(resultAttrsName));
  }
  SmallVector<Parsed, 12> parts(format->numVariables());
  if (format->parse(parser, parts) || finishAttributes(parser, parts, state) ||
      finishValues(parser, parts, state))
    return failure();
  finishRegions(parser, parts, state);
  return success();
}

SmallVector<Printed, 12> OpModel::partsToPrint(Operation *op, const Layout &layout) const {
  SmallVector<Printed, 12> parts(format->numVariables());
  Printed *wholes = &parts[format->variableOf(allOperands)];
  wholes[allOperands].values = op->getOperands();
  wholes[allResults].values = op->getResults();
  wholes[allRegions].regions = op->getRegions();
  wholes[allSuccessors].successors = op->getSuccessors();
  for (auto [index, field, span] : llvm::enumerate(fields, layout)) {
    Printed &part = parts[index];
    if (field.isAttribute())
      part.attribute = attributeOf(op, index);
    else if (field.kind == Kind::Region)
      part.regions = op->getRegions().slice(span.start, span.size);
    else if (field.kind == Kind::Successor)
      part.successors = op->getSuccessors().slice(span.start, span.size);
    else
      part.values = valuesOf(op, field.kind, span);
    if (field.arity == Arity::Nested)
      part.sizes = innerSizesOf(op, index);
  }
  return parts;
}

/// Whatever the format does not write by name goes into one of its dictionaries.
void OpModel::addDictionaries(Operation *op, MutableArrayRef<Printed> parts) const {
  NamedAttrList inherent, discardable(op->getRawDictionaryAttrs());
  auto leave = [&](StringRef name, Attribute value, bool isWritten) {
    discardable.erase(name);
    if (value && !isWritten)
      (format->writes(format->variableOf(propDict)) ? inherent : discardable).append(name, value);
  };
  for (auto [index, field] : llvm::enumerate(fields))
    if (Attribute value = parts[index].attribute; field.isAttribute())
      leave(
          field.name, value,
          format->writes(index) ||
              (value == field.defaultValue() && !format->writes(format->variableOf(propDict))) ||
              (spec.members[index].holdsSizes && !format->writes(format->variableOf(allOperands))));
  if (isSegmented(Kind::Operand))
    leave(ods::operandSizesName, sizesOf(op, Kind::Operand),
          !format->writes(format->variableOf(allOperands)));
  if (isSegmented(Kind::Result))
    leave(ods::resultSizesName, sizesOf(op, Kind::Result),
          !format->writesTypesOf(format->variableOf(allResults)));
  for (auto [whole, list] : {std::pair(attrDict, &discardable), {propDict, &inherent}})
    if (!list->empty())
      parts[format->variableOf(whole)].attribute = list->getDictionary(op->getContext());
}

bool OpModel::print(Operation *op, OpAsmPrinter &printer, StringRef defaultDialect) const {
  std::optional<Layout> layout = layOut(op);
  if (!layout || !hasSyntax())
    return false;
  if (!format) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (!function || !isa_and_present<FunctionType>(function.getFunctionType()))
      return false;
    Builder builder(op->getContext());
    printOpName(op, printer, defaultDialect);
    function_interface_impl::printFunctionOp(
        printer, function, /*isVariadic=*/false, functionTypeName,
        builder.getStringAttr(argumentAttrsName), builder.getStringAttr(resultAttrsName));
    return true;
  }
  SmallVector<Printed, 12> parts = partsToPrint(op, *layout);
  if (format->findUnprintable(parts))
    return false;
  addDictionaries(op, parts);
  printOpName(op, printer, defaultDialect);
  format->print(printer, parts, op, !implicitTerminator.empty());
  return true;
}

} // namespace keel::define
