// Folding, as a pattern of a conversion.

#pragma once

#include "mlir/Transforms/DialectConversion.h"

namespace keel {

/// Does what the driver's own folding does. That builds an attribute dictionary for each op, to be
/// able to undo the fold, and most ops do not fold.
class FoldPattern final : public mlir::RewritePattern {
public:
  FoldPattern(mlir::MLIRContext *context, mlir::DialectConversionFoldingMode mode);

  mlir::LogicalResult matchAndRewrite(mlir::Operation *op,
                                      mlir::PatternRewriter &rewriter) const override;
};

} // namespace keel
