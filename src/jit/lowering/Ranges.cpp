#include "jit/lowering/Ranges.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Keeps a long chain of ops from overflowing the stack.
constexpr unsigned maxDepth = 64;

} // namespace

bool Ranges::isInvariant(Value value) const {
  return !loop->isAncestor(value.getParentRegion()->getParentOp());
}

Value Ranges::prove(Value condition) {
  if (isInvariant(condition))
    return condition;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = condition.getDefiningOp();
  if (auto comparison = dyn_cast_if_present<arith::CmpIOp>(op)) {
    MaybeRange left = rangeOf(comparison.getLhs()), right = rangeOf(comparison.getRhs());
    Value holds =
        left && right ? proveComparison(comparison.getPredicate(), *left, *right) : nullptr;
    return holds ? before.both(holds, before.both(left->exact, right->exact)) : nullptr;
  }
  // Conditions can share their parts, so the limit on their depth is lower.
  if (!isa_and_present<arith::AndIOp, arith::OrIOp>(op) || depth > 8)
    return nullptr;
  Value right = prove(op->getOperand(1)), left = right ? prove(op->getOperand(0)) : nullptr;
  if (isa<arith::AndIOp>(op))
    return left ? before.both(left, right) : nullptr;
  return left ? before.either(left, right) : right;
}

Value Ranges::proveComparison(Predicate predicate, Range left, Range right) {
  switch (predicate) {
  case Predicate::slt:
  case Predicate::sle:
    return before.compare(predicate, left.high, right.low);
  case Predicate::sgt:
  case Predicate::sge:
    return before.compare(predicate, left.low, right.high);
  case Predicate::ult:
  case Predicate::ule:
    return before.both(
        before.compare(Predicate::sge, left.low, 0),
        proveComparison(predicate == Predicate::ult ? Predicate::slt : Predicate::sle, left,
                        right));
  case Predicate::ugt:
    return proveComparison(Predicate::ult, right, left);
  case Predicate::uge:
    return proveComparison(Predicate::ule, right, left);
  case Predicate::ne:
    return before.either(proveComparison(Predicate::slt, left, right),
                         proveComparison(Predicate::sgt, left, right));
  case Predicate::eq:
    break;
  }
  return nullptr;
}

Ranges::MaybeRange Ranges::rangeOf(Value value) {
  if (!value.getType().isSignlessIntOrIndex())
    return std::nullopt;
  unsigned width = widthOf(value.getType());
  if (width > 64 || depth > maxDepth)
    return std::nullopt;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (isInvariant(value)) {
    Value wide = before.wide(value);
    return known[value] = Range{wide, wide, before.truth(true)};
  }
  llvm::SaveAndRestore deeper(depth, depth + 1);
  auto argument = dyn_cast<BlockArgument>(value);
  MaybeRange range = argument ? rangeOfCounter(argument) : rangeOfResult(value.getDefiningOp());
  if (range && !argument) {
    Value fits = before.both(before.compare(Predicate::sge, range->low, llvm::minIntN(width)),
                             before.compare(Predicate::sle, range->high, llvm::maxIntN(width)));
    range = assuming(*range, fits);
  }
  return known[value] = range;
}

Ranges::MaybeRange Ranges::rangeOfCounter(BlockArgument counter) {
  Operation *owner = counter.getOwner()->getParentOp();
  if (!isa<scf::ForOp, scf::ParallelOp>(owner))
    return std::nullopt;
  auto counted = cast<LoopLikeOpInterface>(owner);
  unsigned position = counter.getArgNumber();
  if (position >= counted.getLoopInductionVars()->size())
    return std::nullopt;
  auto lowerBound = cast<Value>((*counted.getLoopLowerBounds())[position]);
  auto step = cast<Value>((*counted.getLoopSteps())[position]);
  MaybeRange lower = rangeOf(lowerBound);
  MaybeRange upper = rangeOf(cast<Value>((*counted.getLoopUpperBounds())[position]));
  if (!lower || !upper)
    return std::nullopt;
  if (auto plain = dyn_cast<scf::ForOp>(owner); plain && plain.getUnsignedCmp()) {
    lower = notNegative(*lower);
    upper = notNegative(*upper);
  }
  // A counter that would wrap around has failed the check before its loop.
  Value last = before.subtract(upper->high, before.wide(1));
  if (!isOneInteger(step) && isInvariant(step) && isInvariant(lowerBound)) {
    Type word = before.getI64Type();
    Value distance = before.convert(before.subtract(last, lower->low), word);
    Value stride = before.max(before.convert(step, word), before.constant(distance, 1));
    last =
        before.subtract(last, before.wide(before.createOrFold<arith::RemUIOp>(distance, stride)));
  }
  return Range{lower->low, before.max(last, lower->low), before.both(lower->exact, upper->exact)};
}

Ranges::MaybeRange Ranges::rangeOfResult(Operation *op) {
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp, index::CastSOp>(op))
    return rangeOf(op->getOperand(0));
  if (isa<arith::IndexCastUIOp, arith::ExtUIOp, index::CastUOp>(op)) {
    MaybeRange source = rangeOf(op->getOperand(0));
    return source ? notNegative(*source) : source;
  }
  if (op->getNumOperands() != 2)
    return std::nullopt;
  MaybeRange left = rangeOf(op->getOperand(0)), right = rangeOf(op->getOperand(1));
  return left && right ? rangeOfBinary(op, *left, *right) : std::nullopt;
}

Ranges::MaybeRange Ranges::rangeOfBinary(Operation *op, Range left, Range right) {
  Calculator &b = before;
  Value exact = b.both(left.exact, right.exact);
  if (isa<arith::AddIOp, index::AddOp>(op))
    return Range{b.add(left.low, right.low), b.add(left.high, right.high), exact};
  if (isa<arith::SubIOp, index::SubOp>(op))
    return Range{b.subtract(left.low, right.high), b.subtract(left.high, right.low), exact};
  if (isa<arith::MinSIOp, index::MinSOp>(op))
    return Range{b.min(left.low, right.low), b.min(left.high, right.high), exact};
  if (isa<arith::MaxSIOp, index::MaxSOp>(op))
    return Range{b.max(left.low, right.low), b.max(left.high, right.high), exact};

  // The rest are for numbers that are not negative, as indices and strides nearly always are.
  exact = b.both(notNegative(left).exact, notNegative(right).exact);
  if (isa<arith::MulIOp, index::MulOp>(op)) {
    if (getConstantIntValue(op->getOperand(1)).value_or(0) < 0)
      return Range{b.multiply(left.high, right.low), b.multiply(left.low, right.low), left.exact};
    return Range{b.multiply(left.low, right.low), b.multiply(left.high, right.high), exact};
  }
  if (isa<arith::AndIOp, index::AndOp>(op))
    return Range{b.wide(0), b.min(left.high, right.high), exact};
  // A divisor of zero has failed its own check.
  if (isa<arith::RemSIOp, arith::RemUIOp, index::RemSOp, index::RemUOp>(op))
    return Range{b.wide(0), b.max(b.wide(0), b.min(left.high, b.subtract(right.high, b.wide(1)))),
                 exact};
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, index::DivSOp, index::DivUOp>(op)) {
    auto quotient = [&](Value dividend, Value divisor) {
      divisor = b.convert(divisor, b.getI64Type());
      return b.wide(b.createOrFold<arith::DivUIOp>(b.convert(dividend, b.getI64Type()),
                                                   b.max(divisor, b.constant(divisor, 1))));
    };
    return Range{quotient(left.low, right.high), quotient(left.high, right.low), exact};
  }
  return std::nullopt;
}

Ranges::Range Ranges::assuming(Range range, Value condition) {
  return {range.low, range.high, before.both(range.exact, condition)};
}

Ranges::Range Ranges::notNegative(Range range) {
  return assuming(range, before.compare(Predicate::sge, range.low, 0));
}

} // namespace keel::jit
