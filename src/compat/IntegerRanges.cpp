// Where MLIR 22's integer range analysis crashes or does not end. The linker sends its calls here.

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using dataflow::IntegerRangeAnalysis;
using dataflow::IntegerValueRangeLattice;

#define KEEL_VISIT_ARGUMENTS                                                                       \
  "_ZN4mlir8dataflow20IntegerRangeAnalysis28visitNonControlFlowArgumentsEPNS_9OperationERKNS_"     \
  "15RegionSuccessorEN4llvm8ArrayRefIPNS0_24IntegerValueRangeLatticeEEEj"

#define KEEL_VISIT_OP                                                                              \
  "_ZN4mlir8dataflow20IntegerRangeAnalysis14visitOperationEPNS_9OperationEN4llvm8ArrayRefIPKNS0_"  \
  "24IntegerValueRangeLatticeEEENS5_IPS6_EE"

namespace keel {
namespace {

/// How often the ranges of an op's results have been worked out.
struct Visits final : AnalysisState {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Visits)
  using AnalysisState::AnalysisState;
  void print(raw_ostream &stream) const override { stream << count; }

  unsigned count = 0;
};

/// Names protected members.
struct Access : IntegerRangeAnalysis {
  static void update(IntegerRangeAnalysis *analysis, IntegerValueRangeLattice *lattice,
                     const IntegerValueRange &range) {
    (analysis->*&Access::propagateIfChanged)(lattice, lattice->join(range));
  }
  static Visits *visitsOf(IntegerRangeAnalysis *analysis, Value result) {
    return (analysis->*&Access::getOrCreate<Visits, Value>)(result);
  }
};

/// An affine loop counts upwards, so one constant bound still says something.
IntegerValueRange rangeOfCounter(LoopLikeOpInterface loop, Value counter) {
  auto constant = [](std::optional<OpFoldResult> bound) {
    return bound ? getConstantIntValue(*bound) : std::nullopt;
  };
  std::optional<int64_t> step = constant(loop.getSingleStep());
  if (!step || *step <= 0 || !counter.getType().isIndex() ||
      loop.getSingleInductionVar() != counter)
    return IntegerValueRange::getMaxRange(counter);
  int64_t low = constant(loop.getSingleLowerBound()).value_or(INT64_MIN);
  int64_t end = constant(loop.getSingleUpperBound()).value_or(INT64_MAX);
  int64_t high = end > low ? end - 1 : low;
  return ConstantIntRanges::fromSigned(APInt(64, low, /*isSigned=*/true),
                                       APInt(64, high, /*isSigned=*/true));
}

} // namespace

using VisitArguments = void(IntegerRangeAnalysis *, Operation *, const RegionSuccessor &,
                            ArrayRef<IntegerValueRangeLattice *>, unsigned);
VisitArguments realVisitArguments asm("__real_" KEEL_VISIT_ARGUMENTS);
VisitArguments visitArguments asm("__wrap_" KEEL_VISIT_ARGUMENTS);

/// MLIR takes it that a loop with a counter can tell its bounds and steps, which an affine.for can
/// only if they are constants.
void visitArguments(IntegerRangeAnalysis *analysis, Operation *op, const RegionSuccessor &successor,
                    ArrayRef<IntegerValueRangeLattice *> arguments, unsigned firstInput) {
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  if (!loop || !loop.getLoopInductionVars() ||
      (loop.getLoopLowerBounds() && loop.getLoopUpperBounds() && loop.getLoopSteps()))
    return realVisitArguments(analysis, op, successor, arguments, firstInput);

  for (auto [index, lattice] : llvm::enumerate(arguments)) {
    if (index >= firstInput && index - firstInput < successor.getSuccessorInputs().size())
      continue;
    Access::update(analysis, lattice, rangeOfCounter(loop, lattice->getAnchor()));
  }
}

using VisitOp = LogicalResult(IntegerRangeAnalysis *, Operation *,
                              ArrayRef<const IntegerValueRangeLattice *>,
                              ArrayRef<IntegerValueRangeLattice *>);
VisitOp realVisitOp asm("__real_" KEEL_VISIT_OP);
VisitOp visitOp asm("__wrap_" KEEL_VISIT_OP);

/// MLIR widens only at terminators, so it would count through a recursion one number at a time.
LogicalResult visitOp(IntegerRangeAnalysis *analysis, Operation *op,
                      ArrayRef<const IntegerValueRangeLattice *> operands,
                      ArrayRef<IntegerValueRangeLattice *> results) {
  constexpr unsigned maxVisits = 1000;
  if (results.empty() || ++Access::visitsOf(analysis, op->getResult(0))->count <= maxVisits)
    return realVisitOp(analysis, op, operands, results);
  for (IntegerValueRangeLattice *result : results)
    Access::update(analysis, result, IntegerValueRange::getMaxRange(result->getAnchor()));
  return success();
}

} // namespace keel
