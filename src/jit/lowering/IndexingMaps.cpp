#include "jit/lowering/IndexingMaps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace keel::jit {
namespace {

bool isPositiveSum(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return isa<AffineDimExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add)
    return isPositiveSum(binary.getLHS()) && isPositiveSum(binary.getRHS());
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return expr.getKind() == AffineExprKind::Mul && isa<AffineDimExpr>(binary.getLHS()) && factor &&
         factor.getValue() > 0;
}

} // namespace

bool isLinear(AffineExpr expr) {
  if (auto number = dyn_cast<AffineConstantExpr>(expr))
    return llvm::isInt<32>(number.getValue());
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return isa<AffineDimExpr>(expr);
  bool isTerm = expr.getKind() == AffineExprKind::Mul && isa<AffineDimExpr>(binary.getLHS()) &&
                isa<AffineConstantExpr>(binary.getRHS());
  return (isTerm || expr.getKind() == AffineExprKind::Add) && isLinear(binary.getLHS()) &&
         isLinear(binary.getRHS());
}

bool hasLinearIndices(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return llvm::all_of(map.getResults(), isLinear); });
}

bool hasPlainIndices(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return llvm::all_of(map.getResults(),
                        [](AffineExpr expr) { return isPositiveSum(expr) || expr == 0; });
  });
}

bool writesEachElementOnce(linalg::LinalgOp op) {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
      if (map.isFunctionOfDim(loop) != (iterator == utils::IteratorType::parallel))
        return false;
  }
  return true;
}

bool hasPureBody(linalg::LinalgOp op) {
  return llvm::all_of(*op.getBlock(), [](Operation &inner) {
    return isMemoryEffectFree(&inner) && !isa<tensor::ExtractOp>(inner);
  });
}

} // namespace keel::jit
