// Edits of many ops at once, under the rules of Edit.h. Each checks all of its steps before it
// takes the first.

#pragma once

#include "lifetime/Edit.h"

namespace keel {

/// Moves `ops`, in their order, before `before` or else to the end of `block`.
void spliceOps(const BlockRef &block, llvm::ArrayRef<OpRef> ops, const OpRef &before);
/// Moves `op` and all after it to a new block, which follows `block`.
BlockRef splitBlock(const BlockRef &block, const OpRef &op);
/// Moves the ops of `block` to the end of `target`, with `arguments` for its own, and erases it.
void mergeBlock(const BlockRef &block, const BlockRef &target, llvm::ArrayRef<ValueRef> arguments);
/// Throws ValueError, naming a user, if the block or anything in it is used outside it.
void eraseBlock(const BlockRef &block);

} // namespace keel
