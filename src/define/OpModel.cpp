#include "define/OpModel.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace keel::define {

/// MLIR keeps the size of an op's properties in eight bits, as a number of words.
static constexpr size_t maxProperties = 255;

OpModel::OpModel(const Entry &entry, Loader &loader)
    : spec(ods::OpSpec::intern(entry["row"], entry["parameters"])),
      cls(loader.keep(entry["class"])), fields(spec.members.size()),
      hasProperties(entry.flag("properties")), isFromTableGen(entry.has("where")) {
  loader.enter(spec.name, entry);
  Entry methods = entry.entry("methods");
  for (auto [name, list] : {std::pair("verify_invariants", &hooks.verifiers),
                            {"verify_region_invariants", &hooks.regionVerifiers}})
    if (methods.has(name))
      list->push_back(loader.keep(methods[name]));
  for (auto [name, hook] : {std::pair("fold", &hooks.fold),
                            {"canonicalize", &hooks.canonicalize},
                            {"infer_result_types", &hooks.inferResultTypes},
                            {"can_inline", &hooks.canInline},
                            {"successor_for", &hooks.successorFor}})
    *hook = loader.keep(methods[name]);

  readMembers(entry, loader);
  conditions = readConditions(entry, loader, [&](StringRef name, bool isAccessor) {
    return compileMember(name, isAccessor);
  });
  typeRules.read(entry, fields, loader);
  readEffects(entry);
  readTraits(entry, loader);
  if (entry.flag("infers_types"))
    planInference();
  readFormat(entry, loader);
}

void OpModel::readMembers(const Entry &entry, Loader &loader) {
  nb::tuple members = entry.items("members");
  for (auto [index, field, member] : llvm::enumerate(fields, spec.members)) {
    field.name = member.name;
    field.kind = member.kind;
    field.arity = member.arity;
    field.read(Entry(members[index]), loader);
    // A property's row says "one" whatever its default.
    if (field.fallback && field.arity == Arity::One)
      field.arity = Arity::Defaulted;
    field.syntax.opening = llvm::StringSwitch<char>(member.hint)
                               .Case("StringAttr", '"')
                               .Case("ArrayAttr", '[')
                               .EndsWith("SymbolRefAttr", '@')
                               .Default(0);
    auto &[numFixed, numVariable] = counts[static_cast<size_t>(field.kind)];
    ++(field.mayBeAbsent() ? numVariable : numFixed);
    slots.push_back(slotNames.size());
    if (field.isAttribute())
      slotNames.push_back(field.name);
  }
  for (Kind kind : {Kind::Operand, Kind::Result})
    if (isSegmented(kind))
      slotNames.push_back(sizesNameOf(kind));
  hasProperties = (hasProperties || !membersOf(Kind::Property).empty()) && !slotNames.empty();
  if (hasProperties && slotNames.size() > maxProperties)
    throwValueError("{0} has more than {1} attributes", spec.name, maxProperties);
}

void OpModel::readEffects(const Entry &entry) {
  if (!entry.has("effects"))
    return;
  effects.emplace();
  for (nb::handle item : entry.items("effects")) {
    Entry effect(item);
    std::optional<size_t> member =
        effect.has("member") ? std::optional(checkIndex(effect.number("member"), fields.size()))
                             : std::nullopt;
    bool isAutomatic = effect.text("resource") == "AutomaticAllocationScopeResource";
    effects->push_back(
        {llvm::StringSwitch<MemoryEffects::Effect *>(effect.text("effect"))
             .Case("Allocate", MemoryEffects::Allocate::get())
             .Case("Free", MemoryEffects::Free::get())
             .Case("Read", MemoryEffects::Read::get())
             .Default(MemoryEffects::Write::get()),
         isAutomatic ? SideEffects::AutomaticAllocationScopeResource::get()
                     : static_cast<SideEffects::Resource *>(SideEffects::DefaultResource::get()),
         static_cast<int>(effect.number("stage")), effect.flag("full_region"), member});
  }
}

/// The C++ accessor of an attribute gives its value, unless it ends in `Attr`.
static Datum valueIn(const Field &field, Attribute stored) {
  if (field.arity == Arity::Unit)
    return static_cast<bool>(stored);
  if (auto held = dyn_cast_if_present<TypeAttr>(stored))
    return held.getValue();
  if (auto text = dyn_cast_if_present<StringAttr>(stored))
    return text.getValue();
  if (auto number = dyn_cast_if_present<IntegerAttr>(stored); number && !field.syntax.cases) {
    Type type = number.getType();
    if (type.isInteger(1))
      return !number.getValue().isZero();
    // That of I32Attr, like that of UI32Attr, is a uint32_t.
    bool isUnsigned = field.type && type.isInteger() && !type.isSignedInteger() &&
                      type.getIntOrFloatBitWidth() < 64;
    return isUnsigned ? Datum(number.getValue().getZExtValue()) : Datum(number.getValue());
  }
  return field.syntax.unwrap(stored);
}

Code OpModel::compileMember(StringRef name, bool isAccessor) const {
  std::optional<size_t> index = findField(fields, name, isAccessor);
  bool givesValue = isAccessor && index;
  if (!index && isAccessor && name.consume_back("Attr"))
    index = findField(fields, name, isAccessor);
  if (!index)
    return nullptr;
  return [this, index = *index, givesValue](Frame &frame) -> Datum {
    const Field &field = fields[index];
    Operation *op = frame.op;
    if (field.isAttribute()) {
      Attribute stored = attributeOf(op, index) ? attributeOf(op, index) : field.defaultValue();
      return givesValue || field.isUnwrapped ? valueIn(field, stored) : stored;
    }
    ods::Span span = (*layOut(op))[index];
    Datum all = field.kind == Kind::Region
                    ? Datum(llvm::make_pointer_range(op->getRegions().slice(span.start, span.size)))
                : field.kind == Kind::Successor
                    ? Datum(op->getSuccessors().slice(span.start, span.size))
                    : Datum(valuesOf(op, field.kind, span));
    return field.arity >= Arity::Many ? all
           : span.size                ? std::get<List>(all).front()
                                      : Datum(nullptr);
  };
}

bool OpModel::isSegmented(Kind kind) const {
  return (kind == Kind::Operand || kind == Kind::Result) && spec.groupsOf(kind).segmented;
}

Attribute OpModel::slotOf(Operation *op, unsigned slot) const {
  if (hasProperties)
    return op->getPropertiesStorage().as<Attribute *>()[slot];
  return op->getRawDictionaryAttrs().get(op->getName().getAttributeNames()[slot]);
}

Attribute OpModel::sizesOf(Operation *op, Kind kind) const {
  if (!isSegmented(kind))
    return {};
  return slotOf(op, slotNames.size() - 1 - (kind == Kind::Operand && isSegmented(Kind::Result)));
}

ArrayRef<int32_t> OpModel::innerSizesOf(Operation *op, size_t member) const {
  return cast<DenseI32ArrayAttr>(attributeOf(op, spec.members[member].related)).asArrayRef();
}

static bool addUpTo(Attribute sizes, size_t total) {
  auto array = dyn_cast_if_present<DenseI32ArrayAttr>(sizes);
  return array && llvm::all_of(array.asArrayRef(), [](int32_t size) { return size >= 0; }) &&
         llvm::sum_of(array.asArrayRef(), size_t(0)) == total;
}

bool OpModel::divide(Kind kind, size_t total, Attribute sizes, Layout &layout,
                     ErrorEmitter emitError) const {
  auto refuse = [&](auto... parts) {
    if (emitError)
      (emitError() << ... << parts);
    return false;
  };
  auto [numFixed, numVariable] = counts[static_cast<size_t>(kind)];
  StringRef noun = nounOf(kind);
  ArrayRef<int32_t> given;
  if (isSegmented(kind)) {
    if (!addUpTo(sizes, total) || cast<DenseI32ArrayAttr>(sizes).size() != numFixed + numVariable)
      return refuse("requires '", sizesNameOf(kind), "' to be an array of ", numFixed + numVariable,
                    " i32 that add up to its ", total, " ", noun, "s");
    given = cast<DenseI32ArrayAttr>(sizes).asArrayRef();
  } else if (total < numFixed || (total > numFixed && !numVariable)) {
    return refuse("expected ", numVariable ? "at least " : "", numFixed, " ", noun,
                  numFixed == 1 ? "" : "s", ", but found ", total);
  } else if (numVariable > 1 && (total - numFixed) % numVariable) {
    return refuse("requires its ", numVariable, " groups of ", noun, "s to be equally long");
  }
  if (!total && given.empty())
    return true;

  unsigned start = 0;
  for (size_t index : membersOf(kind)) {
    Arity arity = fields[index].arity;
    unsigned size = !given.empty()        ? given.consume_front()
                    : arity == Arity::One ? 1
                                          : (total - numFixed) / numVariable;
    if (arity == Arity::One ? size != 1 : arity == Arity::Optional && size > 1)
      return refuse(noun, " group starting at #", start, " requires ",
                    arity == Arity::One ? "1" : "0 or 1", " element, but found ", size);
    layout[index] = {start, size};
    start += size;
  }
  return true;
}

std::optional<Layout> OpModel::layOut(Operation *op, ErrorEmitter emitError) const {
  std::optional<Layout> layout(std::in_place, fields.size());
  if (!divide(Kind::Operand, op->getNumOperands(), sizesOf(op, Kind::Operand), *layout,
              emitError) ||
      !divide(Kind::Result, op->getNumResults(), sizesOf(op, Kind::Result), *layout, emitError) ||
      !divide(Kind::Region, op->getNumRegions(), {}, *layout, emitError) ||
      !divide(Kind::Successor, op->getNumSuccessors(), {}, *layout, emitError))
    layout.reset();
  for (size_t index = 0; layout && index < fields.size(); ++index) {
    size_t holder = spec.members[index].related;
    if (fields[index].arity != Arity::Nested ||
        addUpTo(attributeOf(op, holder), (*layout)[index].size))
      continue;
    if (emitError)
      emitError() << "requires '" << fields[holder].name
                  << "' to be an array of i32 that add up to the length of '" << fields[index].name
                  << "'";
    layout.reset();
  }
  return layout;
}

void OpModel::planInference() {
  llvm::BitVector known(fields.size());
  for (auto [index, field] : llvm::enumerate(fields))
    known[index] = field.kind != Kind::Result;
  TypeRules::Plan plan =
      typeRules.plan(known, [](const Field &field) { return field.kind == Kind::Result; });
  if (known.all() &&
      llvm::all_of(typeRules.expressionsOf(plan), std::mem_fn(&Expression::isComplete)))
    inference = std::move(plan);
}

LogicalResult OpModel::inferTypes(OperationName name, Location location, bool isQuiet,
                                  TypeRange operands, ArrayRef<NamedAttribute> attributes,
                                  SmallVectorImpl<Type> &types) const {
  auto report = [&] { return emitError(location) << "'" << name << "' op "; };
  auto find = [&](StringRef wanted) {
    const NamedAttribute *found =
        llvm::find_if(attributes, [&](NamedAttribute each) { return each.getName() == wanted; });
    return found == attributes.end() ? Attribute() : found->getValue();
  };
  Layout layout(fields.size());
  if (!divide(Kind::Operand, operands.size(), find(ods::operandSizesName), layout,
              isQuiet ? ErrorEmitter() : report))
    return failure();
  if (hooks.inferResultTypes)
    return callInferResultTypes(*this, name, location, operands, attributes, types);

  SmallVector<Parsed, 6> parts(fields.size());
  for (auto [field, part, span] : llvm::zip_equal(fields, parts, layout))
    if (field.isAttribute())
      part.attribute = find(field.name);
    else if (field.kind == Kind::Operand)
      llvm::append_range(part.types, operands.slice(span.start, span.size));
  if (std::optional<unsigned> failed = typeRules.follow(*inference, parts, location.getContext()))
    return isQuiet ? failure()
                   : report() << "has no type for '" << fields[*failed].name
                              << "' with these operands and attributes";
  for (size_t index : membersOf(Kind::Result))
    types.append(parts[index].types);
  return success();
}

} // namespace keel::define
