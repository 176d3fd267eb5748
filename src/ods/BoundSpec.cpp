#include "ods/BoundSpec.h"

#include "context/Diagnostics.h"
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
  DiagnosticCapture capture(context);
  Type type = measureNesting(text).excess ? Type() : parseType(text, context.get());
  if (!type)
    capture.fail("Unable to parse type");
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

BoundSpec &BoundSpec::in(Context &context, const OpSpec &spec) {
  context.await();
  auto &byId = context.state<BoundSpecs>().byId;
  if (LLVM_UNLIKELY(spec.id >= byId.size() || !byId[spec.id])) {
    auto made = std::make_unique<BoundSpec>(context, spec, spec.name);
    byId.resize(std::max<size_t>(byId.size(), spec.id + 1));
    if (!byId[spec.id])
      byId[spec.id] = std::move(made);
  }
  BoundSpec &bound = *byId[spec.id];
  // Its dialect may have been loaded since, or unregistered ones forbidden.
  if (LLVM_UNLIKELY(!bound.opName.isRegistered()))
    bound.opName = context.operationName(spec.name);
  return bound;
}

NamedAttribute BoundSpec::segmentSizes(Kind kind, ArrayRef<int32_t> sizes) {
  context.await();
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
  context.await();
  if (values.empty() && opName.getOpPropertyByteSize() == 0)
    return nullptr;
  for (const Prototype &prototype : prototypes)
    if (ArrayRef(prototype.values) == values && prototype.op->getName() == opName)
      return prototype.op->getPropertiesStorage();

  LooseOp op(Operation::create(location, opName, {}, {}, DictionaryAttr::get(context.get()),
                               nullptr, {}, 0));
  if (!values.empty()) {
    DiagnosticCapture capture(context);
    if (!op->getPropertiesStorageSize() || !setProperties(op.get(), values))
      capture.fail(creationFailed);
  }
  if (prototypes.size() == maxPrototypes)
    prototypes.clear();
  prototypes.push_back({{values.begin(), values.end()}, std::move(op)});
  return prototypes.back().op->getPropertiesStorage();
}

} // namespace keel::ods
