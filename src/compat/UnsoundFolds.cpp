#include "compat/Miscompiles.h"

#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace keel {
namespace {

/// Leaves the losing of bits to an `arith.trunci`.
void splitIndexCast(Operation *cast) {
  Value source = cast->getOperand(0), result = cast->getResult(0);
  Type from = getElementTypeOrSelf(source), to = getElementTypeOrSelf(result);
  if (isa<BaseMemRefType>(source.getType()) ||
      (from.isIndex() ? to.getIntOrFloatBitWidth() >= 64 : from.getIntOrFloatBitWidth() <= 64))
    return;
  ImplicitLocOpBuilder builder(cast->getLoc(), cast);
  Type word = builder.getI64Type();
  if (auto shaped = dyn_cast<ShapedType>(source.getType()))
    word = shaped.clone(word);
  if (!from.isIndex())
    return cast->setOperand(0, arith::TruncIOp::create(builder, word, source));
  Value whole = arith::IndexCastOp::create(builder, word, source);
  result.replaceAllUsesWith(arith::TruncIOp::create(builder, result.getType(), whole));
  cast->erase();
}

/// A named linalg op verifies only with the body that it came with.
bool hasFixedBody(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return name.consume_front("linalg.") && !llvm::is_contained({"generic", "map", "reduce"}, name);
}

/// What has no pattern stays, and is reported once it cannot be lowered.
void convertWithoutFolding(ArrayRef<Operation *> ops, const ConversionTarget &target,
                           RewritePatternSet patterns) {
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  (void)applyPartialConversion(ops, target, std::move(patterns), config);
}

void expandComplexOps(ArrayRef<Operation *> complexOps) {
  MLIRContext *context = complexOps.front()->getContext();
  RewritePatternSet patterns(context);
  populateComplexToStandardConversionPatterns(patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
  target.addLegalOp<complex::CreateOp, complex::ImOp, complex::ReOp, complex::ConstantOp>();
  convertWithoutFolding(complexOps, target, std::move(patterns));
}

} // namespace

void mapElementwiseOps(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  ConversionTarget target(*root->getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *op) {
    return !OpTrait::hasElementwiseMappableTraits(op) ||
           llvm::none_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
  });
  convertWithoutFolding(root, target, std::move(patterns));
}

void preventUnsoundFolds(Operation *root) {
  SmallVector<Operation *> complexOps;
  root->walk([&](Operation *op) {
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      splitIndexCast(op);
    else if (auto truncation = dyn_cast<arith::TruncFOp>(op);
             truncation && !truncation.getRoundingmode())
      truncation.setRoundingmode(arith::RoundingMode::to_nearest_even); // roundOnce() removes it.
    else if (isa_and_present<complex::ComplexDialect>(op->getDialect()) &&
             !hasFixedBody(op->getParentOp()))
      complexOps.push_back(op);
  });
  if (!complexOps.empty())
    expandComplexOps(complexOps);
}

} // namespace keel
