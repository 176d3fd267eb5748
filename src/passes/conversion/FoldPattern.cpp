#include "passes/conversion/FoldPattern.h"

using namespace mlir;

namespace keel {

/// Runs the folder, and takes back what it has changed.
static bool wouldFold(Operation *op) {
  SmallVector<Value, 4> operands(op->getOperands());
  DictionaryAttr attributes = op->getRawDictionaryAttrs();
  SmallVector<std::max_align_t, 8> storage;
  storage.resize_for_overwrite(
      llvm::divideCeil(op->getPropertiesStorageSize(), sizeof(std::max_align_t)));
  OpaqueProperties properties(storage.data());
  if (!storage.empty())
    op->getName().initOpProperties(properties, op->getPropertiesStorage());

  SmallVector<OpFoldResult, 1> results;
  bool folds = succeeded(op->fold(results));
  if (folds) {
    op->setOperands(operands);
    op->setDiscardableAttrs(attributes);
    if (!storage.empty())
      op->copyProperties(properties);
  }
  if (!storage.empty())
    op->getName().destroyOpProperties(properties);
  // The driver would go on for ever with an op that folds to its own result.
  return folds && llvm::none_of(operands, [&](Value each) { return each.getDefiningOp() == op; });
}

FoldPattern::FoldPattern(MLIRContext *context, DialectConversionFoldingMode mode)
    : RewritePattern(MatchAnyOpTypeTag(),
                     mode == DialectConversionFoldingMode::BeforePatterns ? UINT16_MAX - 1 : 0,
                     context) {
  setHasBoundedRewriteRecursion();
}

LogicalResult FoldPattern::matchAndRewrite(Operation *op, PatternRewriter &rewriter) const {
  if (!op->getNumRegions() && !wouldFold(op))
    return failure();
  SmallVector<Value> values;
  rewriter.startOpModification(op);
  if (failed(rewriter.tryFold(op, values))) {
    rewriter.cancelOpModification(op);
    return failure();
  }
  rewriter.finalizeOpModification(op);
  if (!values.empty())
    rewriter.replaceOp(op, values);
  return success();
}

} // namespace keel
