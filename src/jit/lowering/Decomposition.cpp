#include "jit/lowering/Decomposition.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"
#include "jit/lowering/IndexingMaps.h"
#include "jit/lowering/math/Expansion.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Applies `patterns` to the `OpTypes` and to what they become, but to nothing else.
template <typename... OpTypes>
void rewriteOps(ModuleOp module, RewritePatternSet patterns,
                function_ref<bool(Operation *)> isKept = nullptr) {
  auto matches = [&](Operation *op) { return isa<OpTypes...>(op) && !(isKept && isKept(op)); };
  (void)applyOpPatternsGreedily(
      llvm::filter_to_vector(collect(module), matches), std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingAndNewOps));
}

/// TOSA's lowering drops and restores signedness with unrealized casts.
bool isBitCast(Operation *op) {
  if (!isa<tensor::BitcastOp, UnrealizedConversionCastOp>(op) || op->getNumOperands() != 1 ||
      op->getNumResults() != 1)
    return false;
  auto from = dyn_cast<RankedTensorType>(op->getOperand(0).getType());
  auto to = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  return from && to && from.getShape() == to.getShape() && from.getElementType().isIntOrFloat() &&
         to.getElementType().isIntOrFloat() &&
         from.getElementTypeBitWidth() == to.getElementTypeBitWidth();
}

void decomposeBitCast(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  Location loc = op->getLoc();
  Value source = op->getOperand(0);
  Type element = getElementTypeOrSelf(op->getResult(0));
  Value empty =
      tensor::EmptyOp::create(rewriter, loc, tensor::getMixedSizes(rewriter, loc, source), element);
  auto body = [&](OpBuilder &builder, Location, ValueRange arguments) {
    Value value = arguments.front();
    // arith takes only signless integers, and the LLVM dialect has no others.
    for (Type type : {Type(builder.getIntegerType(element.getIntOrFloatBitWidth())), element})
      value = isa<FloatType>(type) || isa<FloatType>(value.getType())
                  ? arith::BitcastOp::create(builder, loc, type, value).getResult()
                  : UnrealizedConversionCastOp::create(builder, loc, type, value).getResult(0);
    linalg::YieldOp::create(builder, loc, value);
  };
  rewriter.replaceOpWithNewOp<linalg::MapOp>(op, source, empty, body);
}

/// Unlike a load or a store, a transfer is lowered row by row.
template <typename Access>
bool hasRows(Access access) {
  return access.getVectorType().getRank() > 1 &&
         !isa<VectorType>(access.getMemRefType().getElementType());
}

LogicalResult loadToTransfer(vector::LoadOp load, PatternRewriter &rewriter) {
  if (!hasRows(load))
    return failure();
  rewriter.replaceOpWithNewOp<vector::TransferReadOp>(load, load.getVectorType(), load.getBase(),
                                                      load.getIndices(), /*padding=*/std::nullopt);
  return success();
}

LogicalResult storeToTransfer(vector::StoreOp store, PatternRewriter &rewriter) {
  if (!hasRows(store))
    return failure();
  rewriter.replaceOpWithNewOp<vector::TransferWriteOp>(store, store.getValueToStore(),
                                                       store.getBase(), store.getIndices());
  return success();
}

/// LLVM has vectors of one dimension, in arrays that only constants can index.
template <typename Access>
bool picksRow(Access access, VectorType type) {
  return llvm::any_of(access.getStaticPosition().take_front(type.getRank() - 1),
                      ShapedType::isDynamic);
}

/// The rows that `position` may stand for.
auto rowsAt(OpFoldResult position, Value vector) {
  std::optional<int64_t> known = getConstantIntValue(position);
  int64_t count = cast<VectorType>(vector.getType()).getDimSize(0);
  // An index out of bounds has failed its check by now.
  int64_t first = std::clamp<int64_t>(known.value_or(0), 0, count - 1);
  return llvm::seq(first, known ? first + 1 : count);
}

Value selectIfAt(Calculator &builder, OpFoldResult position, int64_t row, Value a, Value b) {
  return builder.select(builder.compare(Predicate::eq, builder.index(position), row), a, b);
}

Value extractBySelecting(Calculator &builder, Value vector, ArrayRef<OpFoldResult> position) {
  if (position.empty())
    return vector;
  if (cast<VectorType>(vector.getType()).getRank() == 1)
    return vector::ExtractOp::create(builder, vector, position);
  Value chosen;
  for (int64_t row : rowsAt(position.front(), vector)) {
    Value candidate = vector::ExtractOp::create(builder, vector, row);
    chosen = chosen ? selectIfAt(builder, position.front(), row, candidate, chosen) : candidate;
  }
  return extractBySelecting(builder, chosen, position.drop_front());
}

Value insertBySelecting(Calculator &builder, Value part, Value vector,
                        ArrayRef<OpFoldResult> position) {
  if (position.empty())
    return part;
  if (cast<VectorType>(vector.getType()).getRank() == 1)
    return vector::InsertOp::create(builder, part, vector, position);
  Value changed = insertBySelecting(
      builder, part, extractBySelecting(builder, vector, position.front()), position.drop_front());
  Value result = vector;
  for (int64_t row : rowsAt(position.front(), vector)) {
    Value old = vector::ExtractOp::create(builder, vector, row);
    result = vector::InsertOp::create(
        builder, selectIfAt(builder, position.front(), row, changed, old), result, row);
  }
  return result;
}

/// The real part is the low half.
Value castBits(Calculator &builder, Value value, Type to) {
  auto bitsOf = [&](Value number) {
    return builder.createOrFold<arith::BitcastOp>(builder.getIntegerType(widthOf(number.getType())),
                                                  number);
  };
  if (auto complex = dyn_cast<ComplexType>(value.getType())) {
    unsigned half = widthOf(complex.getElementType());
    Type whole = builder.getIntegerType(2 * half);
    Value low =
        arith::ExtUIOp::create(builder, whole, bitsOf(complex::ReOp::create(builder, value)));
    Value high =
        arith::ExtUIOp::create(builder, whole, bitsOf(complex::ImOp::create(builder, value)));
    value = arith::OrIOp::create(
        builder, low, arith::ShLIOp::create(builder, high, builder.constant(high, half)));
  }
  auto complex = dyn_cast<ComplexType>(to);
  if (!complex)
    return builder.createOrFold<arith::BitcastOp>(to, value);
  unsigned half = widthOf(complex.getElementType());
  auto partOf = [&](Value bits) -> Value {
    return arith::BitcastOp::create(builder, complex.getElementType(),
                                    builder.convert(bits, builder.getIntegerType(half)));
  };
  Value bits = bitsOf(value), real = partOf(bits);
  return complex::CreateOp::create(
      builder, complex, real,
      partOf(arith::ShRUIOp::create(builder, bits, builder.constant(bits, half))));
}

bool hasPlainBits(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return complex ? isa<FloatType>(complex.getElementType()) : type.isSignlessIntOrFloat();
}

void replace(Operation *op, Value value) {
  op->getResult(0).replaceAllUsesWith(value);
  op->erase();
}

template <typename Test, llvm::FPClassTest Classes>
LogicalResult toClassTest(Test test, PatternRewriter &rewriter) {
  auto vector = dyn_cast<VectorType>(test.getType());
  if (!LLVM::isCompatibleType(test.getOperand().getType()) || (vector && vector.getRank() != 1))
    return failure();
  rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(test, test.getType(), test.getOperand(), Classes);
  return success();
}

} // namespace

void decomposeAggregates(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (Operation *op : collect(module)) {
    if (isBitCast(op)) {
      decomposeBitCast(rewriter, op);
      continue;
    }
    auto tied = dyn_cast<DestinationStyleOpInterface>(op);
    if (!tied || !tied.hasPureTensorSemantics())
      continue;
    rewriter.setInsertionPoint(op);
    if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
      if (auto results = softmax.decomposeOperation(rewriter); succeeded(results))
        rewriter.replaceOp(op, *results);
    } else if (auto pack = dyn_cast<linalg::PackOp>(op)) {
      (void)linalg::lowerPack(rewriter, pack);
    } else if (auto unpack = dyn_cast<linalg::UnPackOp>(op)) {
      (void)linalg::lowerUnPack(rewriter, unpack);
    }
  }
}

void decomposePadsAndConcats(ModuleOp module, function_ref<bool(Operation *)> isKept) {
  RewritePatternSet patterns(module.getContext());
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  linalg::populateDecomposePadPatterns(patterns);
  rewriteOps<tensor::ConcatOp, tensor::PadOp>(module, std::move(patterns), isKept);
  // A softmax has had no body until now.
  markElementwiseMath(module);
}

void decomposeIrregularOps(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  for (auto op : collect<linalg::LinalgOp>(module)) {
    rewriter.setInsertionPoint(op);
    if (op.hasPureBufferSemantics() && !hasLinearIndices(op) &&
        succeeded(linalg::linalgOpToLoops(rewriter, op)))
      rewriter.eraseOp(op);
  }
}

void decomposeVectors(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  vector::populateVectorScanLoweringPatterns(patterns);
  patterns.add(loadToTransfer).add(storeToTransfer);
  rewriteOps<vector::LoadOp, vector::ScanOp, vector::StoreOp>(module, std::move(patterns));
}

void decomposeRowAccesses(ModuleOp module) {
  for (Operation *op : collect(module)) {
    Calculator builder(op);
    if (auto extract = dyn_cast<vector::ExtractOp>(op);
        extract && picksRow(extract, extract.getSourceVectorType()))
      replace(op, extractBySelecting(builder, extract.getSource(), extract.getMixedPosition()));
    else if (auto insert = dyn_cast<vector::InsertOp>(op);
             insert && picksRow(insert, insert.getDestVectorType()))
      replace(op, insertBySelecting(builder, insert.getValueToStore(), insert.getDest(),
                                    insert.getMixedPosition()));
  }
}

void decomposeComplexCasts(ModuleOp module) {
  for (auto cast : collect<complex::BitcastOp>(module)) {
    Calculator builder(cast);
    if (hasPlainBits(cast.getOperand().getType()) && hasPlainBits(cast.getType()))
      replace(cast, castBits(builder, cast.getOperand(), cast.getType()));
  }
}

void decomposeMath(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  patterns.add(toClassTest<math::IsInfOp, llvm::fcInf>)
      .add(toClassTest<math::IsNormalOp, llvm::fcNormal>);
  rewriteOps<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp, math::ErfOp, math::ErfcOp,
             math::ExpM1Op, math::IsInfOp, math::IsNormalOp, math::Log1pOp>(module,
                                                                            std::move(patterns));
}

} // namespace keel::jit
