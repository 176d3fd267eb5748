// ConstantPropagation and IntegerRangeAnalysis, from MLIR's data-flow solver.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::dataflow;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The solver folds ops in place and undoes only some of that, so it works on a copy.
class Solution {
public:
  static void check(const OpRef &scope) {
    NeedsValidIR::check(scope);
    if (scope->getNumOperands() != 0)
      throwValueError("op is, or is in, a detached {0} that has operands", scope->getName());
  }

  bool isReachable(Block *block) const { return !deadBlocks.contains(block); }

protected:
  /// Calls `note` with each value of `scope` and its Lattice.
  template <typename Lattice, typename... Analyses>
  void solve(Operation *scope, function_ref<void(Value, const Lattice &)> note) {
    IRMapping copies;
    Operation *copy = scope->clone(copies);
    OwningOpRef<Operation *> owner = copy;
    // Whether it has a parent decides who else can call its functions.
    if (scope->getBlock()) {
      auto parent = ModuleOp::create(scope->getLoc());
      parent.push_back(owner.release());
      owner = parent.getOperation();
    }

    DataFlowSolver solver(
        DataFlowConfig().setInterprocedural(scope->hasTrait<OpTrait::SymbolTable>()));
    loadBaselineAnalyses(solver);
    (solver.load<Analyses>(), ...);
    // Half-way to the fixed point, the solver still believes too much.
    if (failed(solver.initializeAndRun(copy)))
      return;

    for (auto [block, copied] : copies.getBlockMap()) {
      const auto *state = solver.lookupState<Executable>(solver.getProgramPointBefore(copied));
      if (!state || !state->isLive())
        deadBlocks.insert(block);
    }
    for (auto [value, copied] : copies.getValueMap())
      if (const auto *lattice = solver.lookupState<Lattice>(copied))
        if (!lattice->getValue().isUninitialized())
          note(value, *lattice);
  }

private:
  DenseSet<Block *> deadBlocks;
};

struct Constants : Solution {
  explicit Constants(Operation *scope) {
    solve<Lattice<ConstantValue>>(scope, [&](Value value, const Lattice<ConstantValue> &lattice) {
      if (Attribute constant = lattice.getValue().getConstantValue())
        known[value] = constant;
    });
  }

  DenseMap<Value, Attribute> known;
};

struct Ranges : Solution {
  explicit Ranges(Operation *scope) {
    solve<IntegerValueRangeLattice, IntegerRangeAnalysis>(
        scope, [&](Value value, const IntegerValueRangeLattice &lattice) {
          known.try_emplace(value, lattice.getValue().getValue());
        });
  }

  DenseMap<Value, ConstantIntRanges> known;
};

template <typename State>
bool isReachable(Analysis<State> &self, const BlockRef &block) {
  auto solution = self.current();
  return solution->isReachable(self.member(block, "block"));
}

std::optional<Attribute> constantOf(Analysis<Constants> &self, const ValueRef &value) {
  auto constants = self.current();
  Attribute constant = constants->known.lookup(self.member(value, "value"));
  return constant ? std::optional(constant) : std::nullopt;
}

std::optional<ConstantIntRanges> rangeOf(Analysis<Ranges> &self, const ValueRef &given) {
  auto ranges = self.current();
  Value value = self.member(given, "value");
  Type type = value.getType();
  if (isa<VectorType, TensorType>(type))
    type = cast<ShapedType>(type).getElementType();
  unsigned width = type.isIntOrIndex() ? ConstantIntRanges::getStorageBitwidth(type) : 0;
  if (width == 0 || !ranges->isReachable(value.getParentBlock()))
    return std::nullopt;
  auto found = ranges->known.find(value);
  return found == ranges->known.end() ? ConstantIntRanges::maxRange(width) : found->second;
}

template <const APInt &(ConstantIntRanges::*bound)() const, bool isSigned>
nb::int_ boundOf(const ConstantIntRanges &range) {
  std::string digits = llvm::toString((range.*bound)(), 16, isSigned);
  return nb::borrow<nb::int_>(stealOrThrow(PyLong_FromString(digits.c_str(), nullptr, 16)));
}

void bindIntegerRange(nb::module_ &analysis) {
  using Range = ConstantIntRanges;
  constexpr auto smin = boundOf<&Range::smin, true>, smax = boundOf<&Range::smax, true>;
  constexpr auto umin = boundOf<&Range::umin, false>, umax = boundOf<&Range::umax, false>;
  nb::class_<Range>(analysis, "IntegerRange", "Inclusive bounds on an integer.")
      .def_prop_ro("smin", smin, "The least that it can be, read as signed.")
      .def_prop_ro("smax", smax, "The most that it can be, read as signed.")
      .def_prop_ro("umin", umin, "The least that it can be, read as unsigned.")
      .def_prop_ro("umax", umax, "The most that it can be, read as unsigned.")
      .def(
          "__eq__", [](const Range &self, const Range &other) { return self == other; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](const Range &self) { return size_t(llvm::hash_combine(self.smin(), self.umax())); })
      .def("__repr__", [](const Range &self) {
        return nb::str("IntegerRange(smin={}, smax={}, umin={}, umax={})")
            .format(smin(self), smax(self), umin(self), umax(self));
      });
}

} // namespace

void bindDataFlow(nb::module_ &analysis) {
  constexpr const char *reachable = "False if `block` is known never to run.";
  createAnalysis<Constants>(analysis, "ConstantPropagation", "Which values never vary.")
      .def("constant", constantOf, "value"_a, "What `value` always is, or None if that is unknown.")
      .def("is_reachable", isReachable<Constants>, "block"_a, reachable);

  bindIntegerRange(analysis);
  createAnalysis<Ranges>(analysis, "IntegerRangeAnalysis", "What integers can be.")
      .def("range", rangeOf, "value"_a,
           "The bounds on an integer, or on the elements of a vector or tensor of them. None for "
           "any other value, and for one that is never computed.")
      .def("is_reachable", isReachable<Ranges>, "block"_a, reachable);
}

} // namespace keel
