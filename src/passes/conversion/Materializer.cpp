#include "passes/conversion/Materializer.h"

#include "context/Defaults.h"
#include "ir/Cloning.h"
#include "passes/conversion/Edits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {
namespace {

/// The cast whose results are exactly `values`, or null.
Operation *castBehind(ValueRange values) {
  auto cast = values.empty() ? nullptr : values.front().getDefiningOp<UnrealizedConversionCastOp>();
  return cast && llvm::equal(cast.getResults(), values) ? cast.getOperation() : nullptr;
}

bool isSourceCast(Operation *cast) {
  auto kind = dyn_cast<StringAttr>(cast->getDiscardableAttr(castKindName));
  return kind && kind == "source";
}

/// The driver erases all the blocks that it can reach from a region that it erases.
void keepBranchesInside(Operation *erased) {
  erased->walk([&](Operation *op) {
    for (BlockOperand &successor : op->getBlockOperands())
      if (op != erased && successor.get()->getParent() != op->getParentRegion())
        successor.set(op->getBlock());
  });
}

/// A `with` block.
auto enter(Context &context, DefaultKind kind, nb::handle object) {
  enterDefault(context, kind, object);
  // As after an exception, blocks that the callback left open are no further error.
  return llvm::scope_exit([object] { exitDefault(object, PyExc_Exception); });
}

} // namespace

bool Materializer::run(Operation *extent) {
  extent->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isGone(op)) {
      if (op->getNumRegions())
        erased.push_back(op);
      return WalkResult::skip();
    }
    if (op->getNumOperands() || op->getNumSuccessors())
      pending.push_back(op);
    return WalkResult::advance();
  });
  // NOLINTNEXTLINE(modernize-loop-convert): materializations add ops meanwhile.
  for (size_t i = 0; i < pending.size(); ++i)
    if (Boundary::shouldStop() || !visit(pending[i]))
      return false;
  for (auto [op, index, from, to] : changes)
    if (index < op->getNumOperands() && op->getOperand(index) == from)
      op->setOperand(index, to);
  llvm::append_range(erased, llvm::make_pointer_range(conversion.graveyard));
  llvm::for_each(erased, keepBranchesInside);
  return true;
}

bool Materializer::visit(Operation *op) {
  if (isDriversCast(op))
    return true;
  user = op;
  for (Block *successor : op->getSuccessors()) {
    if (isGone(successor->getParentOp())) {
      emitError(op->getLoc()) << "'" << op->getName() << "' branches to a block that was erased";
      return false;
    }
  }
  for (unsigned index = 0; index < op->getNumOperands(); ++index) {
    Value from = op->getOperand(index), to = settle(from);
    if (!to)
      return false;
    if (to != from)
      changes.push_back({op, index, from, to});
  }
  return true;
}

void Materializer::reportErased(Value value) {
  InFlightDiagnostic error = emitError(user->getLoc());
  error << "'" << user->getName() << "' still uses ";
  if (Operation *definer = value.getDefiningOp())
    error << "a result of '" << definer->getName() << "', which was erased";
  else
    error << "an argument of a block that was erased";
  error.attachNote(value.getLoc()) << "the value was defined here";
}

Value Materializer::followReplacements(Value value) {
  while (true) {
    Value last = conversion.replacements.followPutOff(value);
    if (Operation *home = opAround(last);
        last.getType() == value.getType() && home && !state.wasOpReplaced(home))
      return last;
    conversion.replacements.tell(value, rewriter);
    Value &replacement = replacements[value];
    if (!replacement)
      replacement = state.findOrBuildReplacementValue(value, /*converter=*/nullptr);
    // With nothing to stand for the value, the driver makes a cast of nothing right next to it.
    Operation *definer = replacement ? replacement.getDefiningOp() : nullptr;
    if (!replacement || (isDriversCast(definer) && !definer->getNumOperands() &&
                         (isGone(definer) || isGone(definer->getParentOp()))))
      return reportErased(value), nullptr;
    value = replacement;
  }
}

Value Materializer::settle(Value value) {
  value = followReplacements(value);
  Operation *definer = value ? value.getDefiningOp() : nullptr;
  if (!isDriversCast(definer))
    return value;
  auto [entry, isNew] = casts.try_emplace(definer);
  if (!isNew && entry->second.empty())
    emitError(user->getLoc()) << "'" << user->getName() << "' uses a value that replaces itself";
  Values results = isNew ? settleCast(definer) : entry->second;
  if (results.empty())
    return nullptr;
  casts[definer] = results;
  return results[cast<OpResult>(value).getResultNumber()];
}

Materializer::Values Materializer::settleCast(Operation *cast) {
  auto mapAll = [&](ValueRange values, Value (Materializer::*step)(Value), Values &mapped) {
    mapped.clear();
    for (Value value : llvm::to_vector(values))
      if (!mapped.emplace_back((this->*step)(value)))
        return false;
    return true;
  };
  Values inputs;
  llvm::SmallPtrSet<Operation *, 4> seen;
  for (Operation *link = cast; link && seen.insert(link).second; link = castBehind(inputs)) {
    if (!mapAll(link->getOperands(), &Materializer::followReplacements, inputs))
      return {};
    if (llvm::equal(ValueRange(inputs).getTypes(), cast->getResultTypes()))
      return mapAll(Values(inputs), &Materializer::settle, inputs) ? inputs : Values();
  }
  if (!mapAll(cast->getOperands(), &Materializer::settle, inputs))
    return {};
  return materialize(cast, inputs);
}

Materializer::Values Materializer::materialize(Operation *cast, ValueRange inputs) {
  if (!conversion.config.buildMaterializations) {
    rewriter.setInsertionPoint(cast);
    return UnrealizedConversionCastOp::create(rewriter, cast->getLoc(), cast->getResultTypes(),
                                              inputs)
        .getResults();
  }
  bool isSource = isSourceCast(cast);
  Values results;
  bool returned = conversion.run.callBack([&] {
    for (size_t which = conversion.converters.size(); which-- && results.empty();) {
      const TypeRules &rules =
          *nb::inst_ptr<TypeRules>((conversion.converters.begin() + which)->second.object);
      const nb::list &functions =
          isSource ? rules.sourceMaterializations : rules.targetMaterializations;
      for (size_t index = functions.size(); index-- && results.empty();)
        results = ask(functions[index], cast, inputs);
    }
  });
  if (!returned)
    return {};
  if (results.empty()) {
    InFlightDiagnostic error = emitError(cast->getLoc());
    error << "failed to legalize unresolved materialization from (" << inputs.getTypes() << ") to ("
          << cast->getResultTypes() << ") that remained live after conversion";
    error.attachNote(user->getLoc())
        << "'" << user->getName() << "' "
        << (inputs.empty() ? "still uses a value that was erased" : "needs it")
        << "; convert that op too, or add a " << (isSource ? "source" : "target")
        << " materialization";
  }
  return results;
}

Materializer::Values Materializer::ask(nb::handle function, Operation *cast, ValueRange inputs) {
  Context &context = conversion.run.getContext();
  ConversionEdits edits(conversion, rewriter, {{}, OpRef(cast, conversion.root.tree())},
                        /*converter=*/nullptr, /*generation=*/0);
  SmallVector<Type> types(cast->getResultTypes());
  Values results;
  conversion.open(edits, [&] {
    nb::list values;
    for (Value input : inputs)
      values.append(conversion.wrapValue(input));
    nb::object place = wrap(edits.insertionPoint()), location = wrap(cast->getLoc());
    auto atPlace = enter(context, DefaultKind::InsertionPoint, place);
    auto atLocation = enter(context, DefaultKind::Location, location);
    nb::object answer =
        invoke(function, {types.size() == 1 ? wrap(types.front()) : toPython(types), values});
    if (answer.is_none())
      return;
    for (const ValueRef &value : readValues(answer, "the result of a materialization")) {
      checkSameContext(context, value, "the result of a materialization");
      Operation *home = opAround(results.emplace_back(value.get()));
      if (&value.tree() != &conversion.root.tree() || isGone(home) || isDriversCast(home))
        throwValueError("a materialization must give values that stay in the IR");
    }
    if (!llvm::equal(ValueRange(results).getTypes(), types))
      throwTypeError(
          "a materialization must give values of the types ({0}), not ({1})",
          llvm::make_range(types.begin(), types.end()),
          llvm::join(llvm::map_range(ValueRange(results).getTypes(), printed<Type>), ", "));
  });
  for (Operation *op : edits.newOps()) {
    if (isGone(op))
      continue;
    if (results.empty())
      rewriter.eraseOp(op);
    else
      pending.push_back(op);
  }
  return results;
}

} // namespace keel
