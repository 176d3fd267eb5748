#include "ods/BoundSpec.h"

#include "context/Boundary.h"
#include "context/Nesting.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace keel::ods {
namespace {

struct BoundSpecs : Context::State {
  std::vector<std::unique_ptr<BoundSpec>> byId;
};

constexpr size_t maxPrototypes = 16;

} // namespace

static Type parseResultType(Context &context, StringRef text) {
  Boundary call(context);
  Type type;
  if (measureNesting(text).excess ||
      !call.run([&] { return bool(type = parseType(text, context.get())); }))
    call.fail("Unable to parse type");
  return type;
}

BoundSpec::BoundSpec(Context &context, const OpSpec &spec, StringRef opName)
    : context(context), spec(spec), opName(context.operationName(opName)) {
  for (const Member &member : spec.members) {
    Attribute &entry = entries.emplace_back();
    if (member.kind == Kind::Attribute || member.kind == Kind::Property)
      entry = StringAttr::get(context.get(), member.name);
    else if (member.source == Source::Text)
      entry = TypeAttr::get(parseResultType(context, member.detail));
  }
}

[[gnu::noinline]] static void bindSpec(Context &context, const OpSpec &spec) {
  auto made = std::make_unique<BoundSpec>(context, spec, spec.name);
  auto &byId = context.state<BoundSpecs>().byId;
  byId.resize(std::max<size_t>(byId.size(), spec.id + 1));
  if (!byId[spec.id])
    byId[spec.id] = std::move(made);
}

BoundSpec &BoundSpec::in(Context &context, const OpSpec &spec) {
  auto &byId = context.state<BoundSpecs>().byId;
  if (LLVM_UNLIKELY(spec.id >= byId.size() || !byId[spec.id]))
    bindSpec(context, spec);
  BoundSpec &bound = *byId[spec.id];
  // Its dialect may have been loaded since, or unregistered ones forbidden.
  if (LLVM_UNLIKELY(!bound.opName.isRegistered()))
    bound.opName = context.operationName(spec.name);
  return bound;
}

NamedAttribute BoundSpec::segmentSizes(Kind kind, ArrayRef<int32_t> sizes) {
  bool isOperand = kind == Kind::Operand;
  std::optional<NamedAttribute> &recent = recentSizes[isOperand];
  if (!recent)
    recent.emplace(isOperand ? operandSizesName : resultSizesName,
                   DenseI32ArrayAttr::get(context.get(), sizes));
  else if (cast<DenseI32ArrayAttr>(recent->getValue()).asArrayRef() != sizes)
    recent->setValue(DenseI32ArrayAttr::get(context.get(), sizes));
  return *recent;
}

OpaqueProperties BoundSpec::properties(ArrayRef<NamedAttribute> values, Location location) {
  // Waiting for the context lets other threads drop prototypes, so it comes first.
  context.get();
  if (values.empty() && opName.getOpPropertyByteSize() == 0)
    return nullptr;
  for (const Prototype &prototype : prototypes)
    if (ArrayRef(prototype.values) == values && prototype.op->getName() == opName)
      return prototype.op->getPropertiesStorage();
  return addPrototype(values, location);
}

[[gnu::noinline]] OpaqueProperties BoundSpec::addPrototype(ArrayRef<NamedAttribute> values,
                                                           Location location) {
  LooseOp op(Operation::create(location, opName, {}, {}, DictionaryAttr::get(context.get()),
                               nullptr, {}, 0));
  if (!values.empty()) {
    Boundary call(context);
    if (!op->getPropertiesStorageSize() ||
        !call.run([&] { return setProperties(op.get(), values); }))
      call.fail(creationFailed);
  }
  if (prototypes.size() == maxPrototypes)
    prototypes.clear();
  prototypes.push_back({{values.begin(), values.end()}, std::move(op)});
  return prototypes.back().op->getPropertiesStorage();
}

} // namespace keel::ods
