// The ops of LaterTransformOps.td.

#include "compat/LaterTransformOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"

#define GET_OP_CLASSES
#include <LaterTransformOps.h.inc>
#define GET_OP_CLASSES
#include <LaterTransformOps.cpp.inc>

using namespace mlir;

namespace keel {

void ApplyDataLayoutPropagationPatternsOp::populatePatterns(RewritePatternSet &patterns) {
  linalg::populateDataLayoutPropagationPatterns(
      patterns, [](OpOperand *) { return true; }, getPoisonPadding());
}

void ApplyExtractSliceSinkingPatternsOp::populatePatterns(RewritePatternSet &patterns) {
  // The op past which a slice moves works on the whole tensor, which a loop must not repeat.
  linalg::populateExtractSliceSinkingPatterns(patterns, [](OpOperand *use) {
    return use->get().getParentBlock() == use->getOwner()->getBlock();
  });
}

void ApplyFlattenVectorTransferOpsPatternsOp::populatePatterns(RewritePatternSet &patterns) {
  vector::populateFlattenVectorTransferPatterns(patterns, getTargetVectorBitwidth());
}

namespace {

class LaterTransformOps final : public transform::TransformDialectExtension<LaterTransformOps> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LaterTransformOps)
  using Base::Base;

  void init() { // NOLINT(bugprone-derived-method-shadowing-base-method)
    declareGeneratedDialect<affine::AffineDialect>();
    declareGeneratedDialect<linalg::LinalgDialect>();
    declareGeneratedDialect<ub::UBDialect>();
    declareGeneratedDialect<vector::VectorDialect>();
    registerTransformOps<
#define GET_OP_LIST
#include <LaterTransformOps.cpp.inc>
        >();
  }
};

} // namespace

void registerLaterTransformOps(DialectRegistry &registry) {
  registry.addExtensions<LaterTransformOps>();
}

} // namespace keel
