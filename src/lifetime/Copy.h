// Copies of ops and blocks in which some values and blocks stand for others. The rules of Edit.h
// hold.

#pragma once

#include "lifetime/Edit.h"

namespace keel {

/// Originals, each with what stands for it.
struct Mapping {
  llvm::SmallVector<std::pair<ValueRef, ValueRef>, 4> values;
  llvm::SmallVector<std::pair<BlockRef, BlockRef>, 0> blocks;
};

/// What `ops` use and do not define, each once and standing for itself. They are in `tree`, and
/// `blocks` count as defined.
Mapping findCaptures(llvm::ArrayRef<mlir::Operation *> ops, llvm::ArrayRef<mlir::Block *> blocks,
                     Tree &tree);

// `given` has every capture. If `made` is not null, it gets all that the originals define.

OpRef copyOp(const OpRef &op, const Position *position, const Mapping &given, Mapping *made);

/// Copies blocks of one region before `before`, or else to the end of `region`. Arguments of the
/// first that `given` has are left out.
llvm::SmallVector<BlockRef> copyBlocks(llvm::ArrayRef<BlockRef> blocks, const RegionRef &region,
                                       const BlockRef &before, const Mapping &given, Mapping *made);

/// Copies the ops of `block` but for its terminator, and returns what that would have been given.
/// `given` has the block's arguments.
llvm::SmallVector<ValueRef> copyBody(const BlockRef &block, const Position &position,
                                     const Mapping &given, Mapping *made);

} // namespace keel
