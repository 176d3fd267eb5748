#include "ir/OpCreation.h"

#include "ir/Bindings.h"
#include "ir/Defaults.h"
#include "ir/Diagnostics.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;

namespace keel {
namespace {

/// Operation has 23 bits for this count.
constexpr int64_t maxRegions = (1 << 23) - 1;

void checkAttributeName(StringRef name) {
  if (name.empty())
    throwValueError("the name of an attribute cannot be empty");
}

/// An op stores an inherent attribute in a typed field, and silently drops one of another kind.
[[noreturn]] void throwCannotStore(OperationName op, StringRef name, Attribute attribute) {
  throwTypeError("{0} cannot hold {1} as its attribute '{2}'", op, attribute, name);
}

} // namespace

void OpParts::addResults(nb::handle types) {
  if (types.is_none())
    return;
  nb::tuple items = itemsOf(types, "results");
  for (auto [index, item] : llvm::enumerate(items)) {
    if (item.is_none())
      throwValueError("result type cannot be None");
    results.push_back(fromPython<Type>(item, "results[" + Twine(index) + "]", "a Type"));
  }
  keptAlive.push_back(std::move(items));
}

void OpParts::addAttributes(nb::handle dictionary) {
  if (dictionary.is_none())
    return;
  if (!PyDict_Check(dictionary.ptr()))
    throwWrongType("attributes", "a dict", dictionary);
  nb::object copy = stealOrThrow(PyDict_Copy(dictionary.ptr()));
  for (auto [key, value] : nb::borrow<nb::dict>(copy)) {
    auto name = fromPython<StringRef>(key, "an attribute's name", "a str");
    checkAttributeName(name);
    attributes.emplace_back(
        name, fromPython<Attribute>(value, "attribute '" + name + "'", "an Attribute"));
  }
  keptAlive.push_back(std::move(copy));
}

void OpParts::addSuccessors(nb::handle blocks) {
  if (blocks.is_none())
    return;
  for (nb::handle item : itemsOf(blocks, "successors")) {
    if (item.is_none())
      throwValueError("successor block cannot be None");
    successors.push_back(fromPython<BlockRef>(item, "a successor", "a Block"));
  }
}

void OpParts::setRegions(int64_t count) {
  if (count < 0 || count > maxRegions)
    throwValueError("number of regions must be >= 0 and at most {0}, not {1}", maxRegions, count);
  regions = count;
}

OpRef OpParts::create(StringRef name, nb::handle loc, nb::handle ip, bool inferTypes) const {
  // A copy, since resolving the location may run the garbage collector.
  std::optional<Position> position;
  if (const Position *given = resolvePosition(ip))
    position = *given;
  Context *implied = position            ? &Context::of(position->block)
                     : !operands.empty() ? &Context::of(operands.front())
                     : !results.empty()  ? &Context::of(results.front().getContext())
                                         : nullptr;
  Location location = resolveLocation(loc, implied);
  Context &context = Context::of(location.getContext());

  OperationState state(location, context.operationName(name));
  Destination destination(context, position ? &*position : nullptr, regions ? 1 : 0);
  context.ownAll(results, "a result type");
  state.addTypes(results);
  for (const ValueRef &operand : operands)
    state.operands.push_back(destination.use(operand, "an operand"));
  for (const BlockRef &successor : successors)
    state.addSuccessors(destination.use(successor, "a successor"));
  for (const auto &[key, attribute] : attributes) {
    context.loadDialectOf(key);
    state.attributes.set(key, context.own(attribute, "attribute '" + key + "'"));
  }
  for (unsigned i = 0; i < regions; ++i)
    state.addRegion();

  if (inferTypes) {
    if (!state.name.hasInterface<InferTypeOpInterface>()) {
      DiagnosticCapture capture(context);
      capture.emitError(location) << "'" << name << "' cannot infer its result types";
      capture.fail("Operation creation failed");
    }
    state.types.clear();
    inferResultTypes(context, state);
  }

  Operation *op = Operation::create(state);
  for (NamedAttribute given : state.attributes) {
    if (op->getAttr(given.getName()) != given.getValue()) {
      op->destroy();
      throwCannotStore(state.name, given.getName(), given.getValue());
    }
  }
  return destination.adopt(op);
}

void setAttribute(const OpRef &ref, StringRef name, Attribute attribute) {
  checkAttributeName(name);
  Context &context = Context::of(ref);
  context.own(attribute, "the attribute");
  context.loadDialectOf(name);
  Operation *op = ref.get();
  Modification modification(context, op);
  auto key = StringAttr::get(context.get(), name);
  Attribute previous = op->getAttr(key);
  op->setAttr(key, attribute);
  if (op->getAttr(key) != attribute) {
    op->setInherentAttr(key, previous);
    throwCannotStore(op->getName(), name, attribute);
  }
}

bool removeAttribute(const OpRef &ref, StringRef name) {
  Operation *op = ref.get();
  if (!op->getAttr(name))
    return false;
  Modification modification(ref);
  op->removeAttr(name);
  if (op->getAttr(name))
    throwValueError("{0} cannot do without its attribute '{1}'", op->getName(), name);
  return true;
}

void bindOpCreation() {
  using Types = Annotated<"collections.abc.Iterable[mlir.ir.Type]">;
  using Values = Annotated<"collections.abc.Iterable[mlir.ir.Value | mlir.ir._OperationBase]">;
  using Attributes = Annotated<"collections.abc.Mapping[str, mlir.ir.Attribute]">;
  using Blocks = Annotated<"collections.abc.Iterable[mlir.ir.Block]">;
  Class(classes.operation)
      .staticMethod(
          "create",
          [](StringRef name, const Types &results, const Values &operands,
             const Attributes &attributes, const Blocks &successors, int64_t regions,
             DefaultLocation loc, nb::handle ip, bool inferTypes) {
            OpParts parts;
            parts.addResults(results.object);
            if (!operands.object.is_none())
              appendValues(operands.object, "operands", parts.operands);
            parts.addAttributes(attributes.object);
            parts.addSuccessors(successors.object);
            parts.setRegions(regions);
            return AsOperation{parts.create(name, loc.given, ip, inferTypes)};
          },
          nb::arg("name"), nb::arg("results") = nb::none(), nb::arg("operands") = nb::none(),
          nb::arg("attributes") = nb::none(), nb::arg("successors") = nb::none(),
          nb::arg("regions") = 0, locationArg(), insertionPointArg(), nb::arg("infer_type") = false,
          "Makes an op of any kind, at `ip` or the current insertion point. With `ip=False`, or "
          "no insertion point, it is detached.");
}

} // namespace keel
