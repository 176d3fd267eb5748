// analysis.Liveness.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/Analysis/Liveness.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// Whether `user`, in a region of the op around `op`, can run once the region of `op` has ended.
bool mayRunLater(Operation *user, Operation *op) {
  Region *region = op->getParentRegion();
  auto branch = dyn_cast<RegionBranchOpInterface>(region->getParentOp());
  if (!branch)
    return true;
  llvm::SmallPtrSet<Region *, 4> reached;
  SmallVector<Region *> pending{region};
  while (!pending.empty()) {
    SmallVector<RegionSuccessor> successors;
    branch.getSuccessorRegions(*pending.pop_back_val(), successors);
    for (const RegionSuccessor &successor : successors)
      if (!successor.isParent() && reached.insert(successor.getSuccessor()).second)
        pending.push_back(successor.getSuccessor());
  }
  return llvm::any_of(reached, [&](Region *later) { return later->findAncestorOpInRegion(*user); });
}

class Lives {
public:
  explicit Lives(Operation *scope) : liveness(scope) {
    auto number = [&](const void *object) { positions.try_emplace(object, positions.size()); };
    scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op != scope && !op->getPrevNode())
        for (Value argument : op->getBlock()->getArguments())
          number(argument.getAsOpaquePointer());
      number(op);
    });
  }

  static void check(const OpRef &scope) {
    NeedsValidIR::check(scope);
    checkNotUsedFromOutside(scope);
  }

  /// MLIR looks only at the region of `op`, and so takes no account of loops and of what follows.
  bool isDeadAfter(Value value, Operation *op) const {
    for (; liveness.getLiveness(op->getBlock()); op = op->getParentOp()) {
      if (!liveness.isDeadAfter(value, op))
        return false;
      if (op->getParentRegion()->isAncestor(value.getParentRegion()))
        break;
      auto isLater = [&](Operation *user) {
        return op->getParentOp()->isProperAncestor(user) && mayRunLater(user, op);
      };
      if (llvm::any_of(value.getUsers(), isLater))
        return false;
    }
    return true;
  }

  /// MLIR's sets go by address, which changes from run to run.
  template <typename T, typename Range>
  SmallVector<T> inOrder(const Range &objects) const {
    SmallVector<T> sorted(objects.begin(), objects.end());
    llvm::sort(sorted, [&](T a, T b) { return positionOf(a) < positionOf(b); });
    sorted.erase(llvm::unique(sorted), sorted.end());
    return sorted;
  }

  Liveness liveness;

private:
  using Position = std::pair<size_t, unsigned>;
  Position positionOf(Operation *op) const { return {positions.lookup(op), 0}; }
  Position positionOf(Value value) const {
    if (auto result = dyn_cast<OpResult>(value))
      return {positions.lookup(result.getOwner()), result.getResultNumber()};
    return {positions.lookup(value.getAsOpaquePointer()), 0};
  }

  /// Of ops and block arguments.
  DenseMap<const void *, size_t> positions;
};

using Info = Analysis<Lives>;

Operation *innerMember(Info &self, const OpRef &given) {
  Operation *op = self.member(given, "op");
  if (op == self.scope())
    throwValueError("op must be inside the {0} that the analysis covers", op->getName());
  return op;
}

Value innerMember(Info &self, const ValueRef &given) {
  Value value = self.member(given, "value");
  if (value.getDefiningOp() == self.scope())
    throwValueError("value must be inside the {0} that the analysis covers",
                    self.scope()->getName());
  return value;
}

template <auto get>
std::vector<ValueRef> liveAtBorder(Info &self, const BlockRef &given) {
  auto lives = self.current();
  Block *block = self.member(given, "block");
  return handlesTo<ValueRef>(
      self.ask([&] { return lives->inOrder<Value>((lives->liveness.*get)(block)); }), self.tree());
}

std::vector<ValueRef> liveAt(Info &self, const OpRef &given) {
  auto lives = self.current();
  Operation *op = innerMember(self, given);
  auto find = [&] {
    return lives->inOrder<Value>(
        lives->liveness.getLiveness(op->getBlock())->currentlyLiveValues(op));
  };
  return handlesTo<ValueRef>(self.ask(find), self.tree());
}

std::vector<OpRef> liveRange(Info &self, const ValueRef &given) {
  auto lives = self.current();
  Value value = innerMember(self, given);
  Block *block = value.getParentBlock();
  if (block->empty())
    return {};
  auto find = [&] { return lives->inOrder<Operation *>(lives->liveness.resolveLiveness(value)); };
  return handlesTo<OpRef>(self.ask(find), self.tree());
}

bool isDeadAfter(Info &self, const ValueRef &givenValue, const OpRef &givenOp) {
  auto lives = self.current();
  Value value = innerMember(self, givenValue);
  Operation *op = innerMember(self, givenOp);
  return self.ask([&] { return lives->isDeadAfter(value, op); });
}

} // namespace

void bindLiveness(nb::module_ &analysis) {
  createAnalysis<Lives>(analysis, "Liveness", "Where values are still needed.")
      .def("live_in", liveAtBorder<&Liveness::getLiveIn>, "block"_a,
           "The values from outside `block` that it, or a later block of its region, uses.")
      .def("live_out", liveAtBorder<&Liveness::getLiveOut>, "block"_a,
           "The values that a block of its region uses after `block`.")
      .def("live_at", liveAt, "op"_a,
           "The values that `op` defines or uses, and those from before it that its region uses "
           "later.")
      .def("live_range", liveRange, "value"_a,
           "The ops from the definition of `value` to its last uses.")
      .def("is_dead_after", isDeadAfter, "value"_a, "op"_a,
           "Whether no use of `value` can run after `op`.");
}

} // namespace keel
