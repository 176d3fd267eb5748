// analysis.AliasAnalysis.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"
#include "lifetime/CrossTreeUses.h"

#include "mlir/Analysis/AliasAnalysis.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

struct Aliases {
  explicit Aliases(Operation *scope) : analysis(scope) {}

  /// MLIR goes from a block's argument to each branch that leads there.
  static void check(const OpRef &scope) {
    NeedsValidIR::check(scope);
    if (!scope.tree().mayHaveCrossTreeUses())
      return;
    for (const OpRef &user : findCrossTreeUsers(scope))
      for (Block *block : user->getSuccessors())
        if (block && scope->isAncestor(block->getParentOp()))
          throwValueError("{0} at {1} branches into {2} from outside it", user->getName(),
                          user->getLoc(), scope->getName());
  }

  AliasAnalysis analysis;
};

using Info = Analysis<Aliases>;

template <auto test>
bool compare(Info &self, const ValueRef &first, const ValueRef &second) {
  auto state = self.current();
  Value a = self.member(first, "a"), b = self.member(second, "b");
  return self.ask([&] { return test(state->analysis.alias(a, b)); });
}

template <bool (ModRefResult::*test)() const>
bool accesses(Info &self, const OpRef &givenOp, const ValueRef &givenValue) {
  auto state = self.current();
  Operation *op = self.member(givenOp, "op");
  Value value = self.member(givenValue, "value");
  return self.ask([&] { return (state->analysis.getModRef(op, value).*test)(); });
}

bool isPossible(AliasResult result) { return !result.isNo(); }
bool isCertain(AliasResult result) { return result.isMust(); }

} // namespace

void bindAliasing(nb::module_ &analysis) {
  createAnalysis<Aliases>(analysis, "AliasAnalysis", "Which values refer to the same memory.")
      .def("may_alias", compare<isPossible>, "a"_a, "b"_a,
           "False if `a` and `b` are known to refer to different buffers.")
      .def("must_alias", compare<isCertain>, "a"_a, "b"_a,
           "True if `a` and `b` are known to be the same buffer, or views of any parts of it.")
      .def("may_read", accesses<&ModRefResult::isRef>, "op"_a, "value"_a,
           "False if `op` is known not to read the buffer `value`.")
      .def("may_write", accesses<&ModRefResult::isMod>, "op"_a, "value"_a,
           "False if `op` is known not to write to the buffer `value`.");
}

} // namespace keel
