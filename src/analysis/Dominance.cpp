// DominanceInfo and PostDominanceInfo. They take unfinished IR, and build a region's tree only when
// asked about it, so a pattern can use them at no cost that grows with the function.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

template <bool isPost>
struct Dominators {
  explicit Dominators(Operation *) {}
  static void check(const OpRef &) {}

  /// Throws unless the branches of each region around `block` make a graph of that region's blocks.
  void checkBranchesAround(Block *block) {
    for (; block && block->getParentOp(); block = block->getParentOp()->getBlock()) {
      Region *region = block->getParent();
      if (region->hasOneBlock() || checked.contains(region))
        continue;
      for (Block &each : *region)
        checkBranches(each);
      checked.insert(region);
    }
  }

  static void checkBranches(Block &block) {
    for (Block *successor : block.getSuccessors())
      if (!successor || successor->getParent() != block.getParent())
        throwValueError("{0} branches out of its region", block.back().getName());
    if (!isPost)
      return;
    for (Operation *branch : block.getUsers())
      if (branch->getParentRegion() != block.getParent() || branch->getNextNode())
        throwValueError("{0} branches to a block, but does not end a block of the same region",
                        branch->getName());
  }

  bool properlyDominates(Operation *a, Operation *b, bool enclosingOpOk) const {
    if (!a->getBlock() || !b->getBlock())
      return enclosingOpOk && a->isProperAncestor(b);
    if constexpr (isPost)
      return info.properlyPostDominates(a, b, enclosingOpOk);
    else
      return info.properlyDominates(a, b, enclosingOpOk);
  }

  bool properlyDominates(Block *a, Block *b) const {
    if constexpr (isPost)
      return info.properlyPostDominates(a, b);
    else
      return info.properlyDominates(a, b);
  }

  Block *immediateDominator(Block *block) {
    if (block->getParent()->hasOneBlock())
      return nullptr;
    DominanceInfoNode *node = info.getNode(block);
    return node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
  }

  Block *nearestCommonDominator(Block *a, Block *b) {
    while (!a->getParent()->findAncestorBlockInRegion(*b))
      a = a->getParentOp()->getBlock();
    b = a->getParent()->findAncestorBlockInRegion(*b);
    // An unreachable block is not in the tree.
    if (a != b && (!info.getNode(a) || !info.getNode(b)))
      return nullptr;
    return info.findNearestCommonDominator(a, b);
  }

  std::conditional_t<isPost, PostDominanceInfo, DominanceInfo> info;
  llvm::DenseSet<Region *> checked;
};

template <bool isPost>
using Info = Analysis<Dominators<isPost>>;
using OptionalBlock = std::optional<BlockRef>;

OptionalBlock handleIfAny(Block *block, Tree &tree) {
  return block ? OptionalBlock(BlockRef(block, tree)) : std::nullopt;
}

template <bool isPost, bool properly>
bool compareOps(Info<isPost> &self, const OpRef &first, const OpRef &second, bool enclosingOpOk) {
  auto state = self.current();
  Operation *a = self.member(first, "a"), *b = self.member(second, "b");
  state->checkBranchesAround(a->getBlock());
  return (!properly && a == b) ||
         self.ask([&] { return state->properlyDominates(a, b, enclosingOpOk); });
}

template <bool isPost, bool properly>
bool compareBlocks(Info<isPost> &self, const BlockRef &first, const BlockRef &second) {
  auto state = self.current();
  Block *a = self.member(first, "a"), *b = self.member(second, "b");
  state->checkBranchesAround(a);
  return (!properly && a == b) || self.ask([&] { return state->properlyDominates(a, b); });
}

template <bool properly>
bool compareValue(Info<false> &self, const ValueRef &first, const OpRef &second) {
  if (!first.isArgument()) {
    checkSameContext(self.context(), first, "a");
    first.get();
    return compareOps<false, properly>(self, first.definingOp(), second, /*enclosingOpOk=*/false);
  }
  auto state = self.current();
  Value a = self.member(first, "a");
  Operation *b = self.member(second, "b");
  state->checkBranchesAround(a.getParentBlock());
  return b->getBlock() && self.ask([&] { return state->info.properlyDominates(a, b); });
}

template <bool isPost>
OptionalBlock immediateDominator(Info<isPost> &self, const BlockRef &given) {
  auto state = self.current();
  Block *block = self.member(given, "block");
  state->checkBranchesAround(block);
  return handleIfAny(self.ask([&] { return state->immediateDominator(block); }), self.tree());
}

template <bool isPost>
OptionalBlock nearestCommonDominator(Info<isPost> &self, const BlockRef &first,
                                     const BlockRef &second) {
  auto state = self.current();
  Block *a = self.member(first, "a"), *b = self.member(second, "b");
  Operation *scope = self.scope();
  state->checkBranchesAround(a);
  auto holds = [&](Region &region) {
    return region.findAncestorBlockInRegion(*a) && region.findAncestorBlockInRegion(*b);
  };
  if (llvm::none_of(scope->getRegions(), holds))
    return std::nullopt;
  return handleIfAny(self.ask([&] { return state->nearestCommonDominator(a, b); }), self.tree());
}

bool isReachable(Info<false> &self, const BlockRef &given) {
  auto state = self.current();
  Block *block = self.member(given, "block");
  state->checkBranchesAround(block);
  return self.ask([&] { return state->info.isReachableFromEntry(block); });
}

} // namespace

void bindDominance(nb::module_ &analysis) {
  auto enclosing = "enclosing_op_ok"_a = true;
  createAnalysis<Dominators<false>>(analysis, "DominanceInfo", "What must run before what.")
      .def("dominates", compareOps<false, false>, "a"_a, "b"_a, nb::kw_only(), enclosing,
           "Whether `a` is `b`, or lies on every path to it. An op dominates those inside it, "
           "unless `enclosing_op_ok` is false.")
      .def("dominates", compareValue<false>, "a"_a, "b"_a, "Whether `b` defines or may use `a`.")
      .def("dominates", compareBlocks<false, false>, "a"_a, "b"_a, "The same for blocks.")
      .def("properly_dominates", compareOps<false, true>, "a"_a, "b"_a, nb::kw_only(), enclosing,
           "As `dominates`, but an op does not dominate itself, except in a graph region.")
      .def("properly_dominates", compareValue<true>, "a"_a, "b"_a, "Whether `b` may use `a`.")
      .def("properly_dominates", compareBlocks<false, true>, "a"_a, "b"_a, "The same for blocks.")
      .def("immediate_dominator", immediateDominator<false>, "block"_a,
           "The nearest other block of its region that dominates `block`, if there is one.")
      .def("nearest_common_dominator", nearestCommonDominator<false>, "a"_a, "b"_a,
           "The nearest block that dominates both, if there is one.")
      .def("is_reachable", isReachable, "block"_a,
           "Whether branches lead to `block` from the first block of its region.");

  createAnalysis<Dominators<true>>(analysis, "PostDominanceInfo", "What must run after what.")
      .def("post_dominates", compareOps<true, false>, "a"_a, "b"_a, nb::kw_only(), enclosing,
           "Whether `a` is `b`, or lies on every path from it. An op post-dominates those inside "
           "it, unless `enclosing_op_ok` is false.")
      .def("post_dominates", compareBlocks<true, false>, "a"_a, "b"_a, "The same for blocks.")
      .def(
          "properly_post_dominates", compareOps<true, true>, "a"_a, "b"_a, nb::kw_only(), enclosing,
          "As `post_dominates`, but an op does not post-dominate itself, except in a graph region.")
      .def("properly_post_dominates", compareBlocks<true, true>, "a"_a, "b"_a,
           "The same for blocks.")
      .def("immediate_post_dominator", immediateDominator<true>, "block"_a,
           "The nearest other block of its region that post-dominates `block`, if there is one.")
      .def("nearest_common_post_dominator", nearestCommonDominator<true>, "a"_a, "b"_a,
           "The nearest block that post-dominates both, if there is one.");
}

} // namespace keel
