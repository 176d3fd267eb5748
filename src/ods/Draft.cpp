#include "ods/Draft.h"

#include "context/Boundary.h"
#include "context/UniquerCache.h"
#include "ir/DefaultArguments.h"
#include "ods/Inference.h"
#include "ods/RunTimeOp.h"

using namespace mlir;

namespace keel::ods {

/// MLIR keeps the number in 23 bits.
static constexpr Py_ssize_t maxRegions = (1 << 23) - 1;

namespace {
struct NoAttributes : Context::State {
  DictionaryAttr dictionary;
};
} // namespace

/// Ops without properties keep all their attributes in a dictionary, and programs repeat a few.
static DictionaryAttr dictionaryOf(NamedAttrList &attributes, Context &context) {
  uint64_t hash = 0;
  for (NamedAttribute attribute : attributes)
    hash = llvm::densemap::detail::mix(hash ^ keyPart(attribute.getValue()));
  auto &known = UniquerCache<DictionaryAttr>::at(context, nullptr, static_cast<int64_t>(hash));
  if (!known || known.getValue() != attributes.getAttrs())
    known = attributes.getDictionary(context.get());
  return known;
}

static Context *contextOf(nb::handle object) {
  if (isListOrTuple(object)) {
    if (PySequence_Fast_GET_SIZE(object.ptr()) == 0)
      return nullptr;
    object = PySequence_Fast_GET_ITEM(object.ptr(), 0);
  }
  for (const Ref *ref :
       std::initializer_list<const Ref *>{asValue(object), asOp(object), asBlock(object)})
    if (ref)
      return &Context::of(*ref);
  if (std::optional<Type> type = unwrap<Type>(object))
    return &Context::of(type->getContext());
  if (std::optional<Attribute> attribute = unwrap<Attribute>(object))
    return &Context::of(attribute->getContext());
  return nullptr;
}

[[gnu::noinline]] static Context *impliedContext(nb::handle ip, ArrayRef<nb::handle> arguments) {
  if (const Position *position = resolvePosition(ip))
    return &Context::of(position->block);
  for (nb::handle argument : arguments)
    if (Context *implied = contextOf(argument))
      return implied;
  return nullptr;
}

[[gnu::flatten]] Draft::Site Draft::locate(nb::handle loc, nb::handle ip,
                                           ArrayRef<nb::handle> arguments) {
  if (!loc.is_none()) {
    Location given = resolveLocation(loc);
    return {given, *payloadOf<Uniqued>(loc).context};
  }
  const Defaults &defaults = currentDefaults();
  Context *context = defaults.context ? defaults.context : impliedContext(ip, arguments);
  // This throws if there is no context.
  Location location = defaultLocation(defaults, context);
  return {location, *context};
}

[[gnu::flatten]] Draft::Draft(nb::handle loc, nb::handle ip, ArrayRef<nb::handle> arguments)
    : Draft(locate(loc, ip, arguments), ip) {}

Draft::Draft(Site site, nb::handle ip)
    : location(site.location), context(site.context), contextObject(nb::borrow(context.object())),
      ip(ip) {}

[[gnu::flatten]] unsigned Draft::addOperands(nb::handle values, StringRef argument) {
  size_t before = operands.size();
  if (const OpRef *op = asOp(values)) {
    for (unsigned i = 0, count = op->get()->getNumResults(); i < count; ++i)
      operands.push_back({ValueRef::result(*op, i), argument});
  } else {
    forEachItem(values, argument, "an op or a sequence of Values",
                [&](nb::handle item) { addOperand(item, argument); });
  }
  return operands.size() - before;
}

void Draft::addType(nb::handle type, StringRef argument) {
  std::optional<Type> found = unwrap<Type>(type);
  if (!found)
    throwBadArgument(argument, "a Type", type);
  types.push_back(context.own(*found, argument));
}

unsigned Draft::addTypes(nb::handle items, StringRef argument) {
  size_t before = types.size();
  forEachItem(items, argument, "a sequence of Types",
              [&](nb::handle item) { addType(item, argument); });
  return types.size() - before;
}

void Draft::addSuccessor(nb::handle block, StringRef argument) {
  const BlockRef *found = asBlock(block);
  if (!found)
    throwBadArgument(argument, "a Block", block);
  successors.emplace_back(*found, argument);
}

void Draft::addSuccessors(nb::handle blocks, StringRef argument) {
  forEachItem(blocks, argument, "a sequence of Blocks",
              [&](nb::handle item) { addSuccessor(item, argument); });
}

void Draft::addRegions(nb::handle count, StringRef argument) {
  if (!PyIndex_Check(count.ptr()))
    throwBadArgument(argument, "an int", count);
  Py_ssize_t number = PyNumber_AsSsize_t(count.ptr(), nullptr);
  if (number == -1 && PyErr_Occurred())
    throw nb::python_error();
  if (number < 0 || number > maxRegions - numRegions)
    throwValueError("{0} must be from 0 to {1}, not {2}", argument, maxRegions - numRegions,
                    number);
  numRegions += number;
}

void Draft::addAttributes(nb::handle dictionary) {
  if (!PyDict_Check(dictionary.ptr()))
    throwBadArgument("attributes", "a dict", dictionary);
  for (nb::handle item : stealOrThrow(PyDict_Items(dictionary.ptr()))) {
    auto name =
        fromPython<StringRef>(PyTuple_GET_ITEM(item.ptr(), 0), "an attribute name", "a str");
    if (name.empty())
      throwValueError("an attribute name cannot be empty");
    nb::handle value = PyTuple_GET_ITEM(item.ptr(), 1);
    std::optional<Attribute> attribute = unwrap<Attribute>(value);
    if (!attribute)
      throwBadArgument(name, "an Attribute", value);
    context.loadDialectOf(name);
    attributes.emplace_back(stringAttr(context, name), context.own(*attribute, name));
  }
}

Type Draft::operandType(unsigned index) const {
  const Operand &operand = operands[index];
  checkSameContext(context, operand.value, operand.argument);
  return operand.value.get().getType();
}

[[gnu::noinline]] void Draft::setAttributes(const Recipe &recipe, LooseOp &op) {
  bool hasProperties = recipe.name.isRegistered() && op->getPropertiesStorageSize();
  NamedAttrList discardable;
  for (NamedAttribute sizes : recipe.segmentSizes) {
    if (hasProperties)
      op->setInherentAttr(sizes.getName(), sizes.getValue());
    else
      discardable.push_back(sizes);
  }
  for (NamedAttribute attribute : attributes) {
    std::optional<Attribute> stored;
    if (hasProperties) {
      op->setInherentAttr(attribute.getName(), attribute.getValue());
      stored = op->getInherentAttr(attribute.getName());
    }
    if (!stored) {
      discardable.set(attribute.getName(), attribute.getValue());
    } else if (*stored != attribute.getValue()) {
      // MLIR silently drops an attribute of the wrong kind.
      op.reset();
      Boundary call(context);
      call.emitError(location) << attribute.getName().getValue() << " of " << recipe.name
                               << " cannot be " << attribute.getValue();
      call.fail(creationFailed);
    }
  }
  if (!hasProperties)
    recipe.name.populateDefaultAttrs(discardable);
  if (!discardable.empty())
    op->setDiscardableAttrs(dictionaryOf(discardable, context));
}

[[gnu::flatten]] LooseOp Draft::assemble(const Recipe &recipe, Destination *destination) {
  auto use = [&](const auto &ref, StringRef argument) {
    if (destination)
      return destination->use(ref, argument);
    checkSameContext(context, ref, argument);
    return ref.get();
  };
  DictionaryAttr &noAttributes = context.state<NoAttributes>().dictionary;
  // This waits for the context, so it comes before any pointer is taken.
  if (MLIRContext *raw = context.get(); !noAttributes)
    noAttributes = DictionaryAttr::get(raw);
  SmallVector<Value, 6> values;
  for (const Operand &operand : operands)
    values.push_back(use(operand.value, operand.argument));
  SmallVector<Block *, 2> blocks;
  for (const auto &[block, argument] : successors)
    blocks.push_back(use(block, argument));

  LooseOp op(Operation::create(location, recipe.name, types, values, noAttributes,
                               recipe.properties, blocks, numRegions));
  if (!attributes.empty() || !recipe.segmentSizes.empty() || !recipe.properties)
    setAttributes(recipe, op);
  return op;
}

// The op comes first, with placeholder types, because inference reads its properties.
[[gnu::noinline]] void Draft::infer(const Recipe &recipe, LooseOp &op) {
  Boundary call(context);
  SmallVector<Type, 4> inferred;
  if (!inferResultTypes(call, op.get(), recipe.spec, inferred)) {
    op.reset();
    if (!call.hasErrors())
      call.emitError(location) << "failed to infer the result types of " << recipe.name;
    call.fail(creationFailed);
  }
  if (inferred.size() != op->getNumResults()) {
    op.reset(Operation::create(location, recipe.name, inferred, op->getOperands(),
                               op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                               op->getSuccessors(), numRegions));
    return;
  }
  for (auto [result, type] : llvm::zip(op->getResults(), inferred))
    result.setType(type);
}

// This may call Python, so it comes before there is a Destination.
[[gnu::noinline]] void Draft::inferBeforehand(const Recipe &recipe, const RunTimeOp &defined) {
  SmallVector<Type, 6> operandTypes;
  for (unsigned index : llvm::seq<unsigned>(operands.size()))
    operandTypes.push_back(operandType(index));
  SmallVector<NamedAttribute, 6> all(attributes.begin(), attributes.end());
  all.append(recipe.segmentSizes.begin(), recipe.segmentSizes.end());
  auto attempt = [&](bool isQuiet) {
    types.clear();
    return succeeded(defined.inferTypes(location, isQuiet, operandTypes, all, types));
  };
  if (!defined.infersInPython() && attempt(/*isQuiet=*/true))
    return;
  Boundary call(context);
  call.finish(call.run([&] { return attempt(/*isQuiet=*/false); }), creationFailed);
}

[[gnu::flatten]] OpRef Draft::create(const Recipe &recipe) {
  const RunTimeOp *defined = recipe.infer ? RunTimeOp::of(recipe.name) : nullptr;
  bool isInferred = defined && defined->infersTypes();
  if (isInferred)
    inferBeforehand(recipe, *defined);
  Destination destination(context, resolvePosition(ip), /*regionDepth=*/numRegions != 0);
  LooseOp op = assemble(recipe, &destination);
  if (recipe.infer && !isInferred)
    infer(recipe, op);
  return destination.adopt(op.release());
}

LooseOp Draft::createLoose(const Recipe &recipe) { return assemble(recipe, nullptr); }

bool setProperties(Operation *op, ArrayRef<NamedAttribute> values) {
  NamedAttrList all(dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute()));
  for (NamedAttribute value : values)
    all.set(value.getName(), value.getValue());
  return succeeded(op->setPropertiesFromAttribute(all.getDictionary(op->getContext()), [&] {
    return emitError(op->getLoc()) << "a property does not fit " << op->getName() << ": ";
  }));
}

} // namespace keel::ods
