// A loop with checks becomes
//
//   if (the checks hold for every value that the counters can take) { the loop without them }
//   else { the loop as it was }
//
// so a failure comes at the same turn as before, and the test is free to be too cautious.

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"
#include "jit/lowering/Ranges.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace keel::jit {
namespace {

bool isCheck(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call && call.getCallee() == abi::require;
}

bool isCountedLoop(Operation *op) { return isa<scf::ForOp, scf::ParallelOp>(op); }

bool hasInside(Operation *op, bool (*matches)(Operation *)) {
  return op
      ->walk([&](Operation *inner) {
        return inner != op && matches(inner) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

void dropSettledChecks(ModuleOp module) {
  DominanceInfo dominance;
  DenseMap<Value, Operation *> checked;
  for (auto check : collect<func::CallOp>(module)) {
    if (!isCheck(check))
      continue;
    Operation *&earlier = checked[check.getOperand(0)];
    if (matchPattern(check.getOperand(0), m_One()) ||
        (earlier && dominance.properlyDominates(earlier, check)))
      check.erase();
    else
      earlier = check;
  }
}

void moveInvariantsOut(LoopLikeOpInterface loop) {
  auto mayMove = [](Operation *op, Region *) {
    // MLIR calls these pure, though they trap where the check before them would have failed.
    APInt divisor;
    if (isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp, math::IPowIOp>(op))
      return matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
             divisor.isStrictlyPositive();
    return op->getNumRegions() == 0 && isPure(op);
  };
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); }, mayMove,
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

/// A condition on indices is usually there to keep an access in bounds, as at the edge of a
/// stencil. A test that ignored it would always fail.
bool testsData(Value condition) {
  Operation *op = condition.getDefiningOp();
  auto isLoaded = [](Value value) {
    return value.getDefiningOp() && hasEffect<MemoryEffects::Read>(value.getDefiningOp());
  };
  return isa_and_present<arith::CmpFOp>(op) ||
         (isa_and_present<arith::CmpIOp>(op) && llvm::any_of(op->getOperands(), isLoaded));
}

/// Takes out of `loop` the checks that can be settled before it. Returns the version with them.
Operation *addUncheckedVersion(Operation *loop) {
  Ranges ranges(loop);
  Calculator before(loop);
  Value safe = before.truth(true);
  SmallVector<Operation *> settled;
  loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isCheck(op)) {
      Value proof = ranges.prove(op->getOperand(0));
      if (proof && !matchPattern(proof, m_Zero())) {
        safe = before.both(safe, proof);
        settled.push_back(op);
      }
    }
    auto branch = dyn_cast<scf::IfOp>(op);
    return isCountedLoop(op) || (branch && testsData(branch.getCondition())) ? WalkResult::advance()
                                                                             : WalkResult::skip();
  });

  Operation *checked = nullptr;
  if (!matchPattern(safe, m_One())) {
    auto choice = scf::IfOp::create(before, loop->getResultTypes(), safe, /*addThenBlock=*/true,
                                    /*addElseBlock=*/true);
    loop->replaceAllUsesWith(choice);
    before.setInsertionPointToStart(choice.elseBlock());
    checked = before.clone(*loop);
    scf::YieldOp::create(before, checked->getResults());
    loop->moveBefore(choice.thenBlock(), choice.thenBlock()->end());
    before.setInsertionPointAfter(loop);
    scf::YieldOp::create(before, loop->getResults());
  }
  for (Operation *check : settled)
    check->erase();
  return checked;
}

SmallVector<Operation *> loopsWithChecks(Operation *root, bool innermost) {
  SmallVector<Operation *> loops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == root || !isCountedLoop(op) || (innermost && hasInside(op, isCountedLoop)))
      return WalkResult::advance();
    if (hasInside(op, isCheck))
      loops.push_back(op);
    return WalkResult::skip();
  });
  return loops;
}

void hoistWithin(Operation *root) {
  for (Operation *loop : loopsWithChecks(root, /*innermost=*/false)) {
    // Where the test for a whole nest is too cautious, that for an innermost loop seldom is.
    if (Operation *checked = addUncheckedVersion(loop))
      for (Operation *inner : loopsWithChecks(checked, /*innermost=*/true))
        addUncheckedVersion(inner);
    hoistWithin(loop);
  }
}

} // namespace

void hoistChecks(ModuleOp module) {
  dropSettledChecks(module);
  for (auto loop : collect<LoopLikeOpInterface>(module))
    if (isCountedLoop(loop) && hasInside(loop, isCheck))
      moveInvariantsOut(loop);
  hoistWithin(module);
}

} // namespace keel::jit
