// The edits that make, move and erase ops.

#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/TreeLock.h"
#include "lifetime/UseCursor.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace keel {
namespace {

/// Whether moving `op` out of `tree` leaves no use between them.
bool leavesCleanly(Operation *op, const Tree &tree) {
  return !op->getBlock() && !tree.hasCrossTreeUses;
}

void checkDepthAt(Operation *op, Block *destination) {
  if (!op->getNumRegions())
    return;
  unsigned depth = regionDepth(destination);
  if (!op->getBlock() || depth > regionDepth(op->getBlock()))
    checkDepth(depth + regionHeight(op));
}

/// MLIR compares the trait with each of an op's own, of which some have twenty.
bool isTerminator(ContextBase &context, OperationName name) {
  const void *key = name.getAsOpaquePointer();
  const void *&known = context.nonTerminators[llvm::DenseMapInfo<const void *>::getHashValue(key) %
                                              context.nonTerminators.size()];
  if (known == key)
    return false;
  if (name.hasTrait<OpTrait::IsTerminator>())
    return true;
  known = key;
  return false;
}

/// MLIR's own clone keeps using the original wherever a use comes before a definition that it
/// cannot see.
Operation *deepCopy(Operation *op) {
  IRMapping mapping;
  Operation *copy = op->clone(mapping);
  copy->walk([&](Operation *nested) {
    for (OpOperand &operand : nested->getOpOperands())
      if (Value mapped = mapping.lookupOrNull(operand.get()))
        operand.set(mapped);
    for (BlockOperand &successor : nested->getBlockOperands())
      if (Block *mapped = mapping.lookupOrNull(successor.get()))
        successor.set(mapped);
  });
  return copy;
}

} // namespace

Destination::Destination(ContextBase &context, const Position *position, unsigned regionDepth)
    : context(context) {
  if (!position) {
    context.mutex.await();
    return;
  }
  checkSameContext(context, position->block, "the insertion point");
  Place place = resolve(*position);
  if (!position->before)
    checkNotAfterTerminator(*position);
  if (regionDepth)
    checkDepth(keel::regionDepth(place.block) + regionDepth);
  tree = &place.tree;
  block = place.block;
  before = place.before;
}

void Destination::noteCrossTreeUse(const Ref &used, StringRef argument) {
  checkSameContext(context, used, argument);
  if (!used.isAlive())
    return;
  if (tree) {
    allowCrossTreeUses(*tree, ownerOf(block), used.tree(), opAt(used));
  } else {
    TreeLock::checkCrossTreeUse(context, opAt(used));
    used.tree().noteCrossTreeUse();
  }
  hasCrossTreeUses = true;
}

OpRef Destination::adopt(Operation *op) {
  context.noteEdit();
  if (!tree) {
    OpRef detached = OpRef::adopt(op, context);
    if (hasCrossTreeUses)
      detached.tree().noteCrossTreeUse();
    return detached;
  }
  block->getOperations().insert(before, op);
  context.lists.noteInserted(op);
  if (LLVM_UNLIKELY(!context.treeLocks.empty()))
    notifyInserted(context, op);
  return {op, *tree};
}

Modification::Modification(ContextBase &context, Operation *op) : context(context), op(op) {
  TreeLock::checkInside(context, op);
}

Modification::~Modification() {
  context.noteEdit();
  context.lists.noteModified(op);
  TreeLock::notify(context, op,
                   [&](RewriterBase::Listener &listener) { listener.notifyOperationModified(op); });
}

void checkNotAfterTerminator(const Position &position) {
  if (position.before)
    return;
  Block *block = position.block.get();
  if (!block->empty() && isTerminator(position.block.context(), block->back().getName()))
    throwIndexError("cannot insert at the end of a block that already has a terminator, {0}; use "
                    "InsertionPoint.at_block_terminator(block)",
                    block->back().getName());
}

void checkMove(const OpRef &ref, const Place &place) {
  Operation *op = ref.get();
  TreeLock::checkWhole(ref.context(), op);
  Operation *newParent = ownerOf(place.block);
  if (op->getNumRegions() && op->isAncestor(newParent))
    throwValueError("{0} cannot be moved into itself", op->getName());
  checkDepthAt(op, place.block);
}

void moveOp(const OpRef &ref, const Position &position) {
  ContextBase &context = ref.context();
  checkSameContext(context, position.block, "the destination");
  Operation *op = ref.get();
  Place place = resolve(position);
  checkMove(ref, place);
  if (place.before == op->getIterator())
    return;

  Tree &source = ref.tree();
  bool changesTree = &source != &place.tree;
  if (!leavesCleanly(op, source))
    allowCrossTreeUses(source, op, place.tree, ownerOf(place.block));
  Tree::Pin pin(source);

  OpBuilder::InsertPoint previous;
  if (Block *block = op->getBlock()) {
    Cursor::noteRemoval(ref);
    if (changesTree)
      notifyErased(context, op);
    previous = {block, std::next(op->getIterator())};
    context.lists.noteRemoving(op);
    op->remove();
  }
  place.block->getOperations().insert(place.before, op);
  context.lists.noteInserted(op);
  context.noteEdit();

  if (changesTree || !previous.isSet()) {
    place.tree.takeOver(op);
    notifyInserted(context, op);
  } else {
    TreeLock::notify(context, op, [&](RewriterBase::Listener &listener) {
      listener.notifyOperationInserted(op, previous);
    });
  }
}

void detachOp(const OpRef &ref) {
  Operation *op = ref.get();
  ContextBase &context = ref.context();
  if (!op->getBlock())
    throwValueError("{0} is already detached", op->getName());
  TreeLock::checkWhole(context, op);
  TreeLock::checkCrossTreeUse(context, op);

  Tree &source = ref.tree();
  Tree::Pin pin(source);
  Cursor::noteRemoval(ref);
  notifyErased(context, op);
  context.lists.noteRemoving(op);
  op->remove();
  context.noteEdit();
  Tree &detached = Tree::create(context, op, /*owned=*/true);
  if (findOutsideUser(op) || findUserOfOtherTree(op)) {
    source.noteCrossTreeUse();
    detached.noteCrossTreeUse();
  }
}

void eraseOp(const OpRef &ref) {
  Operation *op = ref.get();
  ContextBase &context = ref.context();
  TreeLock::checkWhole(context, op);
  if (!op->getBlock() && !ref.tree().owned)
    throwValueError("{0} belongs to another extension", op->getName());
  if (Operation *user =
          findLiveUser(context, [&](UserFilter filter) { return findOutsideUser(op, filter); }))
    throwValueError("{0} cannot be erased: it is still used by {1} at {2}", op->getName(),
                    user->getName(), user->getLoc());

  Tree::Pin pin(ref.tree());
  Cursor::noteRemoval(ref);
  notifyErased(context, op);
  {
    auto blamed = blame(context, "a call to erase()");
    if (op->getBlock())
      context.lists.noteRemoving(op);
    context.lists.forgetInside(op);
    // In invalid IR one region can use the values of another, which goes first.
    UseCursor::dropAllReferences(context, op);
    op->erase();
  }
  context.noteEdit();
  if (ref.tree().hasCrossTreeUses)
    sweepOrphansIfDue(context);
}

OpRef cloneOp(const OpRef &ref, const Position *position) {
  Operation *op = ref.get();
  Destination destination(ref.context(), position, position ? regionHeight(op) : 0);
  if (!leavesCleanly(op, ref.tree()))
    destination.use(ref, "the op");
  return destination.adopt(deepCopy(op));
}

} // namespace keel
