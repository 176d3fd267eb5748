// MLIR 22's integer range analysis takes it that a loop with a counter can tell its bounds and
// steps, which an affine.for can only if they are constants. The linker sends its calls here.

#include "mlir/Analysis/DataFlow/IntegerRangeAnalysis.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using dataflow::IntegerRangeAnalysis;
using dataflow::IntegerValueRangeLattice;

#define KEEL_VISIT_ARGUMENTS                                                                       \
  "_ZN4mlir8dataflow20IntegerRangeAnalysis28visitNonControlFlowArgumentsEPNS_9OperationERKNS_"     \
  "15RegionSuccessorEN4llvm8ArrayRefIPNS0_24IntegerValueRangeLatticeEEEj"

namespace keel {
namespace {

/// Names a protected member.
struct Propagation : IntegerRangeAnalysis {
  using IntegerRangeAnalysis::propagateIfChanged;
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

void visitArguments(IntegerRangeAnalysis *analysis, Operation *op, const RegionSuccessor &successor,
                    ArrayRef<IntegerValueRangeLattice *> arguments, unsigned firstInput) {
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  if (!loop || !loop.getLoopInductionVars() ||
      (loop.getLoopLowerBounds() && loop.getLoopUpperBounds() && loop.getLoopSteps()))
    return realVisitArguments(analysis, op, successor, arguments, firstInput);

  for (auto [index, lattice] : llvm::enumerate(arguments)) {
    if (index >= firstInput && index - firstInput < successor.getSuccessorInputs().size())
      continue;
    ChangeResult change = lattice->join(rangeOfCounter(loop, lattice->getAnchor()));
    (analysis->*&Propagation::propagateIfChanged)(lattice, change);
  }
}

} // namespace keel
