// Every change to IR that Python can make. Each either throws and changes nothing, or leaves no
// dangling use, cycle or mix of contexts, and keeps Trees, Cursors and listeners up to date.

#pragma once

#include "lifetime/Refs.h"

namespace keel {

/// How many regions deep an op may lie. MLIR's parser, printer and verifier all recurse.
constexpr unsigned maxRegionDepth = 512;

/// The place before `before`, wherever that op is now; without one, the end of `block`.
struct Position {
  BlockRef block;
  OpRef before;

  /// The one of the two that says where it is. moveOp() needs no other.
  const Ref &landmark() const { return before ? static_cast<const Ref &>(before) : block; }
  int traverse(visitproc visit, void *arg) const {
    int result = block.traverse(visit, arg);
    return result ? result : before.traverse(visit, arg);
  }
};

/// Where a new op goes. No Python code may run between the constructor and adopt().
///
///   Destination destination(context, position, /*regionDepth=*/1);
///   state.addOperands(destination.use(value, "lhs"));
///   OpRef op = destination.adopt(Operation::create(state));
class Destination {
public:
  /// With no `position` the op will be detached. `regionDepth` is how deeply its regions will nest.
  Destination(ContextBase &context, const Position *position, unsigned regionDepth);

  /// Checks an operand or a successor of the new op.
  mlir::Value use(const ValueRef &value, llvm::StringRef argument) {
    noteUse(value, argument);
    return value.get();
  }
  mlir::Block *use(const BlockRef &successor, llvm::StringRef argument) {
    noteUse(successor, argument);
    return successor.get();
  }
  /// Checks an op whose results will be operands.
  mlir::Operation *use(const OpRef &op, llvm::StringRef argument) {
    noteUse(op, argument);
    return op.get();
  }

  /// Inserts and owns `op`, which uses only what went through use().
  OpRef adopt(mlir::Operation *op);

private:
  void noteUse(const Ref &used, llvm::StringRef argument) {
    if (LLVM_UNLIKELY(&used.tree() != tree))
      noteCrossTreeUse(used, argument);
  }
  void noteCrossTreeUse(const Ref &used, llvm::StringRef argument);

  ContextBase &context;
  Tree *tree = nullptr;
  mlir::Block *block = nullptr;
  mlir::Block::iterator before;
  bool hasCrossTreeUses = false;
};

/// Brackets a change to an op's attributes, properties, location or types, or to the types and
/// locations of its blocks' arguments. The constructor throws if the op may not be edited now.
class Modification {
public:
  Modification(ContextBase &context, mlir::Operation *op);
  explicit Modification(const OpRef &op) : Modification(op.context(), op.get()) {}
  Modification(const Modification &) = delete;
  ~Modification();

private:
  ContextBase &context;
  mlir::Operation *op;
};

/// Throws IndexError if `position` is the end of a block that has its terminator.
void checkNotAfterTerminator(const Position &position);

/// How deeply the regions in `op` nest.
unsigned regionHeight(mlir::Operation *op);

/// Moves an attached or detached op.
void moveOp(const OpRef &op, const Position &position);
void detachOp(const OpRef &op);
/// Throws ValueError, naming a user, if anything in `op` is used outside it.
void eraseOp(const OpRef &op);
OpRef cloneOp(const OpRef &op, const Position *position);

void setOperand(const OpRef &op, unsigned index, const ValueRef &value);
void setSuccessor(const OpRef &op, unsigned index, const BlockRef &block);
/// Replaces the uses of `from` whose op `filter` accepts. `filter` must not run Python code.
void replaceUses(const ValueRef &from, const ValueRef &to,
                 llvm::function_ref<bool(mlir::Operation *)> filter = nullptr);

/// Makes a block in `region` before `before`, or else at its end. The caller has checked the
/// contexts of `types` and `locations`, which are equally many.
BlockRef createBlock(const RegionRef &region, mlir::Block *before, mlir::TypeRange types,
                     llvm::ArrayRef<mlir::Location> locations);
void moveBlockToEnd(const BlockRef &block, const RegionRef &region);
ValueRef addArgument(const BlockRef &block, mlir::Type type, mlir::Location location);
void eraseArgument(const BlockRef &block, unsigned index);

/// The block of `op`. Throws ValueError if it is detached, and so has no place next to it.
mlir::Block *blockAround(mlir::Operation *op);
/// The op around `block`. Throws ValueError for a block that another extension has detached.
mlir::Operation *ownerOf(mlir::Block *block);
RegionRef regionOf(const BlockRef &block);

} // namespace keel
