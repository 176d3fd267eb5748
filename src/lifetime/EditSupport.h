// The steps that the edits of Edit.h share.

#pragma once

#include "lifetime/Edit.h"

#include "llvm/Support/SaveAndRestore.h"

namespace keel {

/// A Position that has been checked, and where this thread may insert.
struct Place {
  mlir::Block *block;
  mlir::Block::iterator before;
  Tree &tree;
};
Place resolve(const Position &position);
/// Throws what moveOp() would, and changes nothing. `op` is in the context of `place`.
void checkMove(const OpRef &op, const Place &place);

/// How many regions lie around the ops of `block`.
unsigned regionDepth(mlir::Block *block);
/// How deeply the regions of the ops in `block` nest.
unsigned regionHeight(mlir::Block *block);
/// Throws ValueError if ops `depth` regions deep would be too deep.
void checkDepth(unsigned depth);

/// Throws if a lock forbids uses between two trees, given by an op of each. Otherwise allows them.
void allowCrossTreeUses(Tree &first, mlir::Operation *inFirst, Tree &second,
                        mlir::Operation *inSecond);

/// The op that `ref`, which is alive, stands for or lies in.
mlir::Operation *opAt(const Ref &ref);

/// Brackets a change to the blocks of an op, or to their arguments. Unlike a Modification, it
/// leaves telling a Recorder to the edit.
class RegionEdit {
public:
  RegionEdit(ContextBase &context, mlir::Operation *op);
  RegionEdit(const RegionEdit &) = delete;
  ~RegionEdit();

private:
  ContextBase &context;
  mlir::Operation *op;
};

/// Puts blocks that no Ref knows of yet into `region`, before `before` or else at its end. The
/// caller has checked their depth and their uses of other trees.
void adoptBlocks(const RegionRef &region, mlir::Block *before,
                 llvm::ArrayRef<mlir::Block *> blocks);

/// Throws what moveBlock() would, and changes nothing.
void checkMove(const BlockRef &block, const RegionRef &region);

// These tell the listeners of `op` and of all inside it. A new op is also told to the Recorder.
void notifyInserted(ContextBase &context, mlir::Operation *op);
void notifyErased(ContextBase &context, mlir::Operation *op);

/// Destroys `op`, whose outside users, if any, are to follow. It goes over the IR once, where MLIR
/// would at each level of regions, and copes with uses between the regions of invalid IR.
void destroyInsideOut(mlir::Operation *op);

/// How many block arguments this thread has erased, which no listener hears of.
inline thread_local unsigned erasedArguments = 0;

/// Blames the deaths in its lifetime on `call`.
inline auto blame(ContextBase &context, const char *call) {
  return llvm::SaveAndRestore(context.destroyer, call);
}

} // namespace keel
