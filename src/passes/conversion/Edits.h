// Tells MLIR's conversion rewriter of all that Python does during one pattern or materialization.

#pragma once

#include "lifetime/Recorder.h"
#include "passes/PatternHost.h"
#include "passes/conversion/Conversion.h"

#include "llvm/ADT/SetVector.h"

namespace keel {

/// rewrite.ConversionPatternRewriter. It always refers to a ConversionEdits.
struct LentConversionRewriter : LentRewriter {};

class ConversionEdits final : public Recorder, public PatternHost {
public:
  /// The op that is being converted or, for a materialization, the cast that it stands for.
  struct Subject {
    OpRef matched, cast;
  };

  /// `converter` is the pattern's, if it has one. What is made belongs to `generation`.
  ConversionEdits(Conversion &conversion, mlir::ConversionPatternRewriter &rewriter,
                  Subject subject, const mlir::TypeConverter *converter, unsigned generation)
      : conversion(conversion), rewriter(rewriter), subject(std::move(subject)),
        converter(converter), generation(generation) {}

  /// In the order of their making, an op before those in it.
  llvm::ArrayRef<mlir::Operation *> newOps() const { return ops.getArrayRef(); }

  // These may run Python code.

  /// Returns the block that takes the place of `block`.
  BlockRef convertSignature(const BlockRef &block,
                            mlir::TypeConverter::SignatureConversion &signature);
  llvm::SmallVector<ValueRef> remap(const ValueRef &value);
  void useConverter(nb::handle object) { conversion.converterFor(object); }

  /// Throws ValueError unless `value` can stand for something that `isReplaced`.
  void checkReplacement(mlir::Value value, llvm::function_ref<bool(mlir::Value)> isReplaced) const;

  Position insertionPoint() override;
  void noteMatchFailure(mlir::Operation *op, llvm::StringRef reason) override;

  bool isErased(mlir::Operation *op) const override {
    return conversion.replacements.isErased(op, rewriter);
  }
  bool isNew(mlir::Operation *op) const override { return ops.contains(op); }
  bool isNew(mlir::Block *block) const override { return blocks.contains(block); }
  void willModify(mlir::Operation *op) override;
  void noteCreated(mlir::Operation *op) override;
  void noteCreated(llvm::ArrayRef<mlir::Block *> made) override;
  void noteMoved(mlir::Operation *op, mlir::OpBuilder::InsertPoint previous) override;
  void noteMoved(mlir::Block *block, mlir::Region *previous,
                 mlir::Region::iterator before) override;
  void noteRedirected(mlir::Value from, mlir::Value to) override { redirections[from] = to; }
  void erase(mlir::Operation *op) override;
  void erase(mlir::Block *block) override;
  void replace(mlir::Operation *op,
               llvm::SmallVector<llvm::SmallVector<mlir::Value>> &&replacements) override;

private:
  void noteEditIn(mlir::Operation *op);
  /// Whether the driver may put a cast next to `op`, whose tree starts at `top`.
  bool isWithinReach(mlir::Operation *op, mlir::Operation *top) const;
  void recordEarlierUses(mlir::Block *block);
  bool putOff(mlir::Operation *op, llvm::ArrayRef<llvm::SmallVector<mlir::Value>> replacements);

  Conversion &conversion;
  mlir::ConversionPatternRewriter &rewriter;
  Subject subject;
  const mlir::TypeConverter *converter;
  unsigned generation;
  llvm::SmallSetVector<mlir::Operation *, 8> ops;
  llvm::SmallPtrSet<mlir::Block *, 4> blocks;
  /// The driver may have put off replacing other values with these, so erasing one replaces it.
  llvm::SmallDenseMap<mlir::Value, mlir::Value, 2> redirections;
};

} // namespace keel
