// Edits of many ops at once, under the rules of Edit.h. Each checks all of its steps before it
// takes the first.

#pragma once

#include "lifetime/Edit.h"

namespace keel {

/// Moves `ops`, in their order, before `before` or else to the end of `block`.
void spliceOps(const BlockRef &block, llvm::ArrayRef<OpRef> ops, const OpRef &before);
/// Moves `op` and all after it to a new block, which follows `block`.
BlockRef splitBlock(const BlockRef &block, const OpRef &op);
/// Moves the ops of `block` to `target`, with `arguments` for its own, and erases it.
void mergeBlock(const BlockRef &block, const Position &target, llvm::ArrayRef<ValueRef> arguments);
/// Throws ValueError, naming a user, if the block or anything in it is used outside it.
void eraseBlock(const BlockRef &block);

/// Moves `block` before `before`, which is in `region`, or else to the end of that.
void moveBlock(const BlockRef &block, const RegionRef &region, const BlockRef &before);
/// The same for all the blocks of `source`.
void moveBlocks(const RegionRef &source, const RegionRef &region, const BlockRef &before);
llvm::SmallVector<BlockRef> blocksOf(const RegionRef &region);

/// As replaceUses(), with a choice for each use.
void replaceUsesIf(const ValueRef &from, const ValueRef &to,
                   llvm::function_ref<bool(mlir::OpOperand &)> filter);
/// Throws ValueError unless `values` can take the place of the results of `op`.
void checkReplacement(mlir::Operation *op, mlir::ValueRange values);
/// Redirects the uses of the results of `op`, and erases it.
void replaceOp(const OpRef &op, llvm::ArrayRef<ValueRef> replacements);
/// The same with any number of values for each result. `op` must have a Recorder.
void replaceOpWithMultiple(const OpRef &op,
                           llvm::SmallVector<llvm::SmallVector<mlir::Value>> &&replacements);

/// The caller has checked the context of `type` or `location`.
void setType(const ValueRef &value, mlir::Type type);
void setArgumentLocation(const ValueRef &argument, mlir::Location location);

} // namespace keel
