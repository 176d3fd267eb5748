#include "passes/Rewriter.h"

#include "ir/Handles.h"
#include "lifetime/OutsideUses.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {

Rewriter::Rewriter(Transformation &run, const FrozenRewritePatternSet &patterns)
    : PatternRewriter(run.op()->getContext()), owner(run), applicator(patterns), record(run.op()) {
  setListener(this);
  applicator.applyDefaultCostModel();
}

Rewriter *Rewriter::of(PatternRewriter &rewriter) {
  auto *ours = dynamic_cast<Rewriter *>(&rewriter);
  if (!ours)
    emitError(rewriter.getUnknownLoc(), "Python patterns run only under mlir.rewrite's drivers");
  return ours;
}

bool Rewriter::apply(Operation *op, RewriterBase::Listener *listenerOfDriver) {
  driver = listenerOfDriver;
  root = OpRef(op, owner.op().tree());
  record.clear();
  gone.clear();
  setInsertionPoint(op);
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
    nb::object result = function(Loan(*this).object());
    if (!result.is_none() && !PyBool_Check(result.ptr()))
      throwWrongType("the result of a pattern", "None or False (applied), or True (no match)",
                     result);
    succeeded = result.ptr() != Py_True;
  };
  if (mayEdit)
    owner.open(owner.op().get(), this, call);
  else
    call();
  return succeeded;
}

/// Throws ValueError unless `values` can take the place of the results of `op`.
static void checkReplacement(Operation *op, ValueRange values) {
  if (values.size() != op->getNumResults())
    throwValueError("{0} has {1} results, but was given {2} replacements", op->getName(),
                    op->getNumResults(), values.size());
  for (auto [index, value] : llvm::enumerate(values)) {
    if (!value)
      throwValueError("replacement {0} for {1} does not exist", index, op->getName());
    Operation *definer = opAround(value);
    if (op->isAncestor(definer))
      throwValueError("replacement {0} is part of the {1} that it replaces", index, op->getName());
    if (rootOf(definer) != rootOf(op))
      throwValueError("replacement {0} is not in the IR of {1}; build it at rewriter.ip", index,
                      op->getName());
    if (isa<OpResult>(value) && llvm::is_contained(definer->getOperands(), op->getResult(index)))
      throwValueError("replacement {0} uses the {1} that it replaces", index, op->getName());
  }
}

void Rewriter::eraseOp(Operation *op) {
  owner.callBack([&] {
    if (!op || !owner.op()->isProperAncestor(op))
      throwValueError("a PDL pattern erases an op that is not inside {0}", owner.op()->getName());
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
    if (region && owner.op()->isProperAncestor(region->getParentOp()))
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

namespace {

using LentRewriter = Lent<Rewriter>;

Position insertionPoint(const LentRewriter &self) {
  OpRef scope = self.get().run().op();
  scope.get();
  Rewriter &rewriter = self.get();
  Block *block = rewriter.getInsertionBlock();
  if (!block)
    throwRuntimeError("the block of the insertion point was erased");
  Block::iterator point = rewriter.getInsertionPoint();
  return {BlockRef(block, scope.tree()),
          point == block->end() ? OpRef() : OpRef(&*point, scope.tree())};
}

void replace(const OpRef &op, ArrayRef<ValueRef> replacements) {
  SmallVector<Value> values;
  for (const ValueRef &replacement : replacements) {
    checkSameContext(op.context(), replacement, "the replacement");
    values.push_back(replacement.get());
  }
  checkReplacement(op.get(), values);
  TreeLock::checkWhole(op.context(), op.get());
  if (Operation *user = findOutsideUserOfRegions(op.get()))
    throwValueError("a value inside {0} is still used by {1}", op->getName(), user->getName());
  for (auto [index, replacement] : llvm::enumerate(replacements))
    replaceUses(ValueRef::result(op, index), replacement);
  eraseOp(op);
}

void replaceWithOp(const LentRewriter &self, const OpRef &op, const OpRef &replacement) {
  self.get();
  if (replacement == op || rootOf(replacement.get()) != rootOf(op.get()))
    throwValueError("new_op must be another op in the IR of {0}; build it at rewriter.ip",
                    op->getName());
  SmallVector<ValueRef> values;
  for (unsigned index : llvm::seq(replacement->getNumResults()))
    values.push_back(ValueRef::result(replacement, index));
  replace(op, values);
}

void replaceWithValues(const LentRewriter &self, const OpRef &op, nb::handle replacements) {
  SmallVector<ValueRef> values;
  if (const ValueRef *single = asValue(replacements))
    values.push_back(*single);
  else
    appendValues(replacements, "values", values);
  self.get();
  replace(op, values);
}

} // namespace

void bindPatternRewriter(nb::module_ &rewrite) {
  nb::class_<LentRewriter>(rewrite, "PatternRewriter",
                           "Handed to a pattern, and valid during that call.")
      .def_prop_ro("ip", insertionPoint, "The place before the matched op, or where it stood.")
      .def("replace_op", replaceWithOp, "op"_a, "new_op"_a,
           "Redirects the uses of `op` to the results of `new_op`, and erases it.")
      .def("replace_op", replaceWithValues, "op"_a, "values"_a,
           nb::sig("def replace_op(self, op: mlir.ir._OperationBase, values: mlir.ir.Value | "
                   "collections.abc.Iterable[mlir.ir.Value | mlir.ir._OperationBase]) -> None"),
           "Redirects the uses of `op` to `values`, one for each result, and erases it.")
      .def(
          "erase_op",
          [](const LentRewriter &self, const OpRef &op) {
            self.get();
            eraseOp(op);
          },
          "op"_a, "Erases an op that is no longer used.");
}

} // namespace keel
