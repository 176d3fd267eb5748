// Following uses and definitions: slices, values used from above, and topological order.
//
// MLIR's slices recurse once for each op of a chain, and its sort is quadratic in ops that are out
// of order. So MLIR takes single steps here, and the stack is our own. That also lets a filter run
// outside MLIR, where it may do anything.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Ops = std::vector<OpRef>;
using Filter = std::optional<nb::typed<nb::callable, nb::object(OpRef)>>;
using Root = std::variant<OpRef, ValueRef>;
/// Calls one of MLIR's slices with the given filter.
using Slicer = function_ref<void(SetVector<Operation *> &, const TransitiveFilter &)>;

/// The ops that a slice reaches first, from `start` or from a value of the same tree as `origin`.
Ops firstStep(const Ref &origin, Operation *start, Slicer slice) {
  auto step = [&] {
    SmallVector<Operation *> next;
    SetVector<Operation *> unused;
    slice(unused, [&](Operation *op) {
      if (op == start)
        return start = nullptr, true;
      next.push_back(op);
      return false;
    });
    return next;
  };
  Ops ops;
  for (Operation *op : askMlir(Context::of(origin), step))
    ops.push_back(OpRef::reached(op, origin.tree()));
  return ops;
}

/// A depth-first search that gives each op after those that it leads to.
class PostOrder {
public:
  explicit PostOrder(function_ref<Ops(const OpRef &)> next) : next(next) {}

  /// Leaves `op` out of the search.
  void skip(const OpRef &op) { isFinished[&op.getWatch()] = true; }

  void visit(const OpRef &root, function_ref<bool(const OpRef &)> accept) {
    enter(root, accept);
    while (!stack.empty()) {
      Frame &frame = stack.back();
      if (frame.taken < frame.next.size()) {
        enter(OpRef(frame.next[frame.taken++]), accept);
        continue;
      }
      skip(frame.op);
      order.push_back(std::move(frame.op));
      stack.pop_back();
    }
  }

  Ops order;
  /// An op that leads back to itself, if the search has met one.
  OpRef onCycle;

private:
  struct Frame {
    OpRef op;
    Ops next;
    size_t taken = 0;
  };

  void enter(const OpRef &op, function_ref<bool(const OpRef &)> accept) {
    auto [entry, isNew] = isFinished.try_emplace(&op.getWatch(), false);
    if (!isNew && !entry->second)
      onCycle = op;
    if (!isNew)
      return;
    if (accept && !accept(op)) {
      skip(op);
      rejected.push_back(op);
      return;
    }
    stack.push_back({op, next(op)});
  }

  function_ref<Ops(const OpRef &)> next;
  std::vector<Frame> stack;
  /// The handles in `order`, `stack` and `rejected` keep these keys unique.
  DenseMap<const Watch *, bool> isFinished;
  Ops rejected;
};

/// The slice of `root`, which is not put to the filter, in post-order.
Ops slice(const OpRef &root, const Ops &first, function_ref<Ops(const OpRef &)> next,
          const Filter &filter, bool inclusive) {
  PostOrder search(next);
  if (root)
    search.skip(root);
  for (const OpRef &op : first)
    search.visit(op,
                 [&](const OpRef &each) { return !filter || nb::bool_((*filter)(wrap(each))); });
  if (root && inclusive)
    search.order.push_back(root);
  return std::move(search.order);
}

template <typename Handle>
Ops usersOf(const Handle &handle) {
  auto start = handle.get();
  Operation *op = nullptr;
  if constexpr (std::is_same_v<Handle, OpRef>)
    op = start;
  return firstStep(handle, op, [&](SetVector<Operation *> &ops, const auto &filter) {
    getForwardSlice(start, &ops, ForwardSliceOptions(filter));
  });
}

Ops forwardSlice(const Root &root, const Filter &filter, bool inclusive) {
  const auto *op = std::get_if<OpRef>(&root);
  Ops first = std::visit([](const auto &handle) { return usersOf(handle); }, root);
  Ops ops = slice(op ? *op : OpRef(), first, usersOf<OpRef>, filter, inclusive);
  std::ranges::reverse(ops);
  return ops;
}

Ops backwardSlice(const Root &root, const Filter &filter, bool inclusive, bool omitBlockArguments,
                  bool omitUsesFromAbove) {
  auto definitions = [&](const OpRef &handle) {
    Operation *op = handle.get();
    return firstStep(handle, op, [&](SetVector<Operation *> &ops, const auto &onlyOneStep) {
      BackwardSliceOptions options(onlyOneStep);
      options.omitBlockArguments = omitBlockArguments;
      options.omitUsesFromAbove = omitUsesFromAbove;
      std::ignore = getBackwardSlice(op, &ops, options);
    });
  };
  OpRef op;
  if (const auto *value = std::get_if<ValueRef>(&root)) {
    Operation *owner = opAround(value->get());
    if (!owner || (value->isArgument() &&
                   (omitBlockArguments || owner->hasTrait<OpTrait::IsIsolatedFromAbove>())))
      return {};
    op = OpRef(owner, value->tree());
  } else {
    op = std::get<OpRef>(root);
  }
  return slice(op, definitions(op), definitions, filter, inclusive);
}

/// Also those of other trees, which is where a detached op has its surroundings.
SetVector<Value> usedFromAbove(MutableArrayRef<Region> regions, const Tree &tree) {
  SetVector<Value> values;
  if (!tree.mayHaveCrossTreeUses()) {
    getUsedValuesDefinedAbove(regions, values);
    return values;
  }
  for (Region &region : regions)
    region.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!region.isAncestor(operand.getParentRegion()))
          values.insert(operand);
    });
  return values;
}

std::vector<ValueRef> valuesUsedFromAbove(const std::variant<RegionRef, OpRef> &given) {
  const auto *region = std::get_if<RegionRef>(&given);
  const OpRef &op = region ? region->op : std::get<OpRef>(given);
  MutableArrayRef<Region> regions = op->getRegions();
  if (region)
    regions = regions.slice(region->index, 1);
  std::vector<ValueRef> values;
  for (Value value : askMlir(Context::of(op), [&] { return usedFromAbove(regions, op.tree()); }))
    values.push_back(ValueRef::reached(value, op.tree()));
  return values;
}

/// The op around `handle`, and those whose results it, or anything in it, uses.
Ops prerequisitesOf(const OpRef &handle) {
  Operation *op = handle.get();
  Ops ops;
  auto add = [&](auto &&values) {
    for (Value value : values)
      if (Operation *definition = value.getDefiningOp())
        ops.push_back(OpRef::reached(definition, handle.tree()));
  };
  if (Operation *parent = op->getParentOp())
    ops.emplace_back(parent, handle.tree());
  add(op->getOperands());
  if (op->getNumRegions() != 0 && !op->hasTrait<OpTrait::IsIsolatedFromAbove>())
    add(askMlir(Context::of(handle),
                [&] { return usedFromAbove(op->getRegions(), handle.tree()); }));
  return ops;
}

Ops sortOps(const Annotated<"collections.abc.Iterable[mlir.ir._OperationBase]"> &given) {
  Ops ops;
  for (nb::handle item : itemsOf(given.object, "ops"))
    ops.push_back(fromPython<OpRef>(item, "each of ops", "an operation"));
  DenseSet<const Watch *> wanted;
  PostOrder search(prerequisitesOf);
  for (const OpRef &op : ops) {
    checkSameContext(ops.front().context(), op, "one of ops");
    wanted.insert(&op.getWatch());
    search.visit(op, /*accept=*/nullptr);
  }
  if (search.onCycle)
    throwValueError("ops have no such order, since {0} at {1} depends on itself",
                    search.onCycle->getName(), search.onCycle->getLoc());
  llvm::erase_if(search.order, [&](const OpRef &op) { return !wanted.contains(&op.getWatch()); });
  return std::move(search.order);
}

} // namespace

void bindSlices(nb::module_ &analysis) {
  analysis
      .def("forward_slice", forwardSlice, "root"_a, nb::kw_only(), "filter"_a = nb::none(),
           "inclusive"_a = false,
           "The ops that use `root`, those that use or are inside them, and so on; definitions "
           "first. It stops before an op for which `filter` is false.")
      .def("backward_slice", backwardSlice, "root"_a, nb::kw_only(), "filter"_a = nb::none(),
           "inclusive"_a = false, "omit_block_arguments"_a = false,
           "omit_uses_from_above"_a = false,
           "The ops that `root` is computed from; definitions first. It stops before an op for "
           "which `filter` is false. A value stands for the op that defines it.")
      .def("values_used_from_above", valuesUsedFromAbove, "region"_a,
           "The values that a region, or the regions of an op, use and do not define.")
      .def("topological_sort", sortOps, "ops"_a,
           "`ops` with each after those that it depends on, and otherwise in the given order. The "
           "IR does not change. Raises ValueError for a cycle.");
}

} // namespace keel
