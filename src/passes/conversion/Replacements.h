// Which ops a conversion has erased, and what stands for their results.
//
// MLIR's rewriter keeps the record, at a cost for each op that exceeds that of a Python pattern. So
// it hears of the commonest replacement, of one op by a new one, only once it needs to: when types
// call for a cast. The ops that it never hears of are erased here, after its commit.

#pragma once

#include "compat/ConversionState.h"
#include "lifetime/Refs.h"

namespace keel {

/// Has the driver work out the converted operands of an op, with casts where it needs them.
class Remapper final : mlir::ConversionPattern {
public:
  using Groups = llvm::SmallVector<llvm::SmallVector<mlir::Value, 1>, 4>;

  Remapper(const mlir::TypeConverter *converter, mlir::MLIRContext *context)
      : ConversionPattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {
    typeConverter = converter;
  }

  using ConversionPattern::getTypeConverter;
  /// Fails if the type of an operand has no conversion.
  mlir::LogicalResult remap(mlir::Operation *op, mlir::PatternRewriter &rewriter, Groups &groups) {
    result = &groups;
    return static_cast<const RewritePattern *>(this)->matchAndRewrite(op, rewriter);
  }

private:
  using ConversionPattern::matchAndRewrite;
  mlir::LogicalResult matchAndRewrite(mlir::Operation *, llvm::ArrayRef<mlir::ValueRange> operands,
                                      mlir::ConversionPatternRewriter &) const override {
    result->assign(operands.begin(), operands.end());
    return mlir::success();
  }

  Groups *result = nullptr;
};

class Replacements {
public:
  using Driver = mlir::ConversionPatternRewriter;

  /// `op` has no regions. The running pattern has made `replacement`, so this is undone with it.
  void putOff(mlir::Operation *op, OpRef replacement) {
    if (untold.insert_or_assign(op, std::move(replacement)).second)
      order.push_back(op);
  }
  /// The op that replaces `op`, if that was put off; else null.
  mlir::Operation *findPutOff(mlir::Operation *op) const {
    auto found = untold.find(op);
    if (found == untold.end())
      return nullptr;
    const Watch &watch = found->second.getWatch();
    return watch.isAlive() ? static_cast<mlir::Operation *>(watch.object) : nullptr;
  }
  /// What stands for `value` by such replacements: itself, if there is none.
  mlir::Value followPutOff(mlir::Value value) const {
    while (mlir::Operation *replacement = findPutOff(value.getDefiningOp()))
      value = replacement->getResult(llvm::cast<mlir::OpResult>(value).getResultNumber());
    return value;
  }

  bool isErased(mlir::Operation *op, Driver &driver) const {
    return findPutOff(op) || driver.getImpl().wasOpReplaced(op);
  }

  /// The last values in the chain of replacements from `value`, all of which the driver now knows.
  llvm::SmallVector<mlir::Value, 1> tell(mlir::Value value, Driver &driver) const;
  /// The converted operands of `op`. Fails if the type of one has no conversion.
  mlir::LogicalResult remap(mlir::Operation *op, Remapper &remapper, Driver &driver,
                            Remapper::Groups &groups) const;

  /// Call once nothing can fail, and eraseUntold() after the commit.
  void prepareCommit(Driver &driver);
  void eraseUntold();

private:
  /// The value of `type` that stands for `value`, if the driver would need no new cast for it.
  mlir::Value findReady(mlir::Value value, mlir::Type type, Driver &driver) const;

  llvm::DenseMap<mlir::Operation *, OpRef> untold;
  /// The keys, of which some may have been undone.
  std::vector<mlir::Operation *> order;
  std::vector<mlir::Operation *> doomed;
};

} // namespace keel
