#include "analysis/Analysis.h"

using namespace mlir;

namespace keel {

Operation *AnalyzedIR::scope() const {
  Operation *op = root.get();
  while (op->getParentOp() &&
         (!op->hasTrait<OpTrait::IsIsolatedFromAbove>() || op->getNumOperands() != 0))
    op = op->getParentOp();
  return op;
}

void AnalyzedIR::checkCovers(Operation *around, StringRef argument) const {
  Operation *top = scope();
  if (!around || !top->isAncestor(around))
    throwValueError("{0} is not in the {1} that the analysis covers", argument, top->getName());
}

// Waiting for another context would let this one change, so the context is checked first.

Operation *AnalyzedIR::member(const OpRef &op, StringRef argument) const {
  checkSameContext(context(), op, argument);
  checkCovers(op.get(), argument);
  return op.get();
}

Block *AnalyzedIR::member(const BlockRef &block, StringRef argument) const {
  checkSameContext(context(), block, argument);
  checkCovers(block->getParentOp(), argument);
  return block.get();
}

Value AnalyzedIR::member(const ValueRef &value, StringRef argument) const {
  checkSameContext(context(), value, argument);
  checkCovers(opAround(value.get()), argument);
  return value.get();
}

} // namespace keel
