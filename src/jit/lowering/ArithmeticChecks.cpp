#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Whether `op` divides as signed, or nothing if it is no integer division.
std::optional<bool> divisionSignedness(Operation *op) {
  return llvm::StringSwitch<std::optional<bool>>(op->getName().getStringRef())
      .Cases({"arith.divsi", "arith.remsi", "arith.ceildivsi", "arith.floordivsi", "index.divs",
              "index.rems", "index.ceildivs", "index.floordivs"},
             true)
      .Cases({"arith.divui", "arith.remui", "arith.ceildivui", "index.divu", "index.remu",
              "index.ceildivu"},
             false)
      .Default(std::nullopt);
}

class ArithmeticChecker : public Checker {
public:
  using Checker::Checker;

  /// The processor traps on a zero divisor, and on the one signed quotient that overflows.
  void checkDivision(bool isSigned) {
    Value dividend = op->getOperand(0), divisor = op->getOperand(1);
    require(compare(Predicate::ne, divisor, 0), Check::Kind::Division, "division by zero");
    if (!isSigned)
      return;
    Value least =
        constant(dividend, APInt::getSignedMinValue(widthOf(getElementTypeOrSelf(dividend))));
    require(either(compare(Predicate::ne, dividend, least), compare(Predicate::ne, divisor, -1)),
            Check::Kind::Assertion, "the quotient overflows");
  }

  void checkPower(math::IPowIOp power) {
    require(either(compare(Predicate::ne, power.getLhs(), 0),
                   compare(Predicate::sge, power.getRhs(), 0)),
            Check::Kind::Division, "zero to a negative power");
  }

  /// A loop ends when its counter has passed the bound, which one that wraps around never does.
  void checkCounter(Value lower, Value upper, Value step, bool isUnsigned) {
    if (isOneInteger(step))
      return;
    unsigned width = widthOf(step.getType());
    Value greatest =
        constant(step, isUnsigned ? APInt::getMaxValue(width) : APInt::getSignedMaxValue(width));
    Value limit = subtract(greatest, step);
    Predicate atMost = isUnsigned ? Predicate::ule : Predicate::sle;
    Value distance = subtract(subtract(upper, lower), constant(step, 1));
    Value last = add(lower, subtract(distance, createOrFold<arith::RemUIOp>(distance, step)));
    require(either(either(compare(atMost, upper, lower), compare(atMost, last, limit)),
                   compare(atMost, upper, limit)),
            Check::Kind::Value, "the counter overflows");
  }
};

} // namespace

void checkArithmetic(ModuleOp module, Checks &checks) {
  for (Operation *op : collect(module)) {
    ArithmeticChecker checker(op, checks);
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      checker.require(assertion.getArg(), {Check::Kind::Assertion, {assertion.getMsg().str()}});
      assertion.erase();
    } else if (isa<ub::UnreachableOp>(op)) {
      checker.require(checker.truth(false), Check::Kind::Assertion, "unreachable code is reached");
    } else if (auto power = dyn_cast<math::IPowIOp>(op)) {
      checker.checkPower(power);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      checker.checkCounter(loop.getLowerBound(), loop.getUpperBound(), loop.getStep(),
                           loop.getUnsignedCmp());
    } else if (auto parallel = dyn_cast<scf::ParallelOp>(op)) {
      for (auto [lower, upper, step] :
           llvm::zip(parallel.getLowerBound(), parallel.getUpperBound(), parallel.getStep()))
        checker.checkCounter(lower, upper, step, /*isUnsigned=*/false);
    } else if (std::optional<bool> isSigned = divisionSignedness(op)) {
      checker.checkDivision(*isSigned);
    }
  }
}

} // namespace keel::jit
