#include "passes/Rewriter.h"

#include "lifetime/BulkEdit.h"
#include "lifetime/OutsideUses.h"

using namespace mlir;

namespace keel {

Rewriter::Rewriter(Transformation &run, OpRef scope)
    : PatternRewriter(scope->getContext()), owner(run), scope(std::move(scope)),
      record(this->scope) {
  setListener(this);
}

Rewriter *Rewriter::of(PatternRewriter &rewriter) {
  auto *ours = dynamic_cast<Rewriter *>(&rewriter);
  if (!ours)
    emitError(rewriter.getUnknownLoc(),
              "Python functions of PDL run only under mlir.rewrite's drivers");
  return ours;
}

void Rewriter::start(Operation *op, RewriterBase::Listener *listenerOfDriver) {
  driver = listenerOfDriver;
  root = OpRef(op, scope.tree());
  record.clear();
  gone.clear();
  setInsertionPoint(op);
}

bool Rewriter::apply(PatternApplicator &applicator, Operation *op,
                     RewriterBase::Listener *listenerOfDriver) {
  start(op, listenerOfDriver);
  // A pattern that reports no match may still have erased what the next one would be given.
  auto canApply = [&](const Pattern &) {
    return !owner.isStopping() && !record.erasures() && doomed.empty();
  };
  bool applied = succeeded(applicator.matchAndRewrite(op, *this, canApply));
  if (!doomed.empty()) {
    owner.callBack([&] { eraseDoomed(); });
    doomed.clear();
  }
  return applied || record.erasures();
}

bool Rewriter::callPython(bool mayEdit, function_ref<nb::object(nb::handle)> function) {
  bool succeeded = false;
  auto call = [&] {
    nb::object result = function(Loan<PatternHost>(*this, lent).object());
    if (!result.is_none() && !PyBool_Check(result.ptr()))
      throwWrongType("the result of a pattern", "None or False (applied), or True (no match)",
                     result);
    succeeded = result.ptr() != Py_True;
  };
  if (mayEdit)
    owner.open(scope.get(), this, call);
  else
    call();
  return succeeded;
}

Position Rewriter::insertionPoint() {
  scope.get();
  Block *block = getInsertionBlock();
  if (!block)
    throwRuntimeError("the block of the insertion point was erased");
  Block::iterator point = getInsertionPoint();
  return {BlockRef(block, scope.tree()),
          point == block->end() ? OpRef() : OpRef(&*point, scope.tree())};
}

void Rewriter::eraseOp(Operation *op) {
  owner.callBack([&] {
    if (!op || !scope->isProperAncestor(op))
      throwValueError("a PDL pattern erases an op that is not inside {0}", scope->getName());
    doomed.insert(op);
  });
}

void Rewriter::replaceOp(Operation *op, ValueRange values) {
  eraseOp(op);
  if (owner.callBack([&] { checkReplacement(op, values); }))
    replaceAllOpUsesWith(op, values);
}

void Rewriter::replaceOp(Operation *op, Operation *replacement) {
  replaceOp(op, replacement->getResults());
}

void Rewriter::eraseDoomed() {
  while (!doomed.empty()) {
    Operation *op = doomed.front();
    if (Operation *user = findOutsideUser(op))
      throwValueError("a PDL pattern erases {0}, which is still used by {1} at {2}", op->getName(),
                      user->getName(), user->getLoc());
    PatternRewriter::eraseOp(op);
  }
}

void Rewriter::notifyOperationInserted(Operation *op, InsertPoint previous) {
  gone.erase(op);
  record.note(op, previous.isSet() ? RewriteLog::Kind::Moved : RewriteLog::Kind::Created);
  if (previous.isSet() && previous.getPoint() == previous.getBlock()->end())
    record.noteEnd(previous.getBlock());
  if (op == root.address() && root.isAlive())
    setInsertionPoint(op);
  else if (previous.isSet() && getInsertionPoint() == op->getIterator())
    restoreInsertionPoint(previous);
}

void Rewriter::notifyBlockInserted(Block *block, Region *previous, Region::iterator) {
  record.noteEnd(block);
  for (Region *region : {block->getParent(), previous})
    if (region && scope->isProperAncestor(region->getParentOp()))
      record.note(region->getParentOp(), RewriteLog::Kind::Modified);
}

void Rewriter::notifyBlockErased(Block *block) {
  record.noteErasedBlock();
  if (block == getInsertionBlock())
    clearInsertionPoint();
}

void Rewriter::notifyOperationModified(Operation *op) {
  record.note(op, RewriteLog::Kind::Modified);
}

void Rewriter::notifyOperationErased(Operation *op) {
  record.noteErased(op);
  doomed.remove(op);
  if (Block *block = getInsertionBlock();
      block && (getInsertionPoint() == op->getIterator() || op->isAncestor(block->getParentOp())))
    setInsertionPointAfter(op);
  if (driver)
    tellDriverOfErasure(op);
}

/// The driver puts the definers of an erased op's operands on its worklist, and expects to hear of
/// users first. Where uses run backwards, as between blocks, it must not see the ones that are
/// gone.
void Rewriter::tellDriverOfErasure(Operation *op) {
  SmallVector<std::pair<OpOperand *, Value>> hidden;
  for (OpOperand &operand : op->getOpOperands()) {
    if (operand.get() && gone.contains(operand.get().getDefiningOp())) {
      hidden.emplace_back(&operand, operand.get());
      operand.drop();
    }
  }
  driver->notifyOperationErased(op);
  for (auto [operand, value] : hidden)
    operand->set(value);
  gone.insert(op);
}

} // namespace keel
