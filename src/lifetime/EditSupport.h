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
/// Throws ValueError if ops `depth` regions deep would be too deep.
void checkDepth(unsigned depth);

/// Throws if a lock forbids uses between two trees, given by an op of each. Otherwise allows them.
void allowCrossTreeUses(Tree &first, mlir::Operation *inFirst, Tree &second,
                        mlir::Operation *inSecond);

/// The op that `ref`, which is alive, stands for or lies in.
mlir::Operation *opAt(const Ref &ref);

// These tell the listeners of `op` and of all inside it.
void notifyInserted(ContextBase &context, mlir::Operation *op);
void notifyErased(ContextBase &context, mlir::Operation *op);

/// How many block arguments this thread has erased, which no listener hears of.
inline thread_local unsigned erasedArguments = 0;

/// Blames the deaths in its lifetime on `call`.
inline auto blame(ContextBase &context, const char *call) {
  return llvm::SaveAndRestore(context.destroyer, call);
}

} // namespace keel
