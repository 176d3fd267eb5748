// The edits that make, move and erase ops.

#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/Recorder.h"
#include "lifetime/UseCursor.h"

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
  auto &known = context.nonTerminators;
  // With two places for a name, a few that alternate do not push each other out.
  size_t place = llvm::DenseMapInfo<const void *>::getHashValue(key) % known.size();
  if (known[place] == key || known[place ^ 1] == key)
    return false;
  if (name.hasTrait<OpTrait::IsTerminator>())
    return true;
  known[place ^ 1] = std::exchange(known[place], key);
  return false;
}

} // namespace

[[gnu::flatten]] Destination::Destination(ContextBase &context, const Position *position,
                                          unsigned regionDepth)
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

[[gnu::flatten]] OpRef Destination::adopt(Operation *op) {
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

void checkNotAfterTerminator(const Position &position) {
  if (position.before)
    return;
  Block *block = position.block.get();
  ContextBase &context = position.block.context();
  if (block->empty() || !isTerminator(context, block->back().getName()))
    return;
  Recorder *recorder = Recorder::of(context, &block->back());
  if (!recorder || !recorder->isErased(&block->back()))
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
  if (LLVM_LIKELY(ref.context().treeLocks.empty()) || &ref.tree() == &place.tree)
    return;
  Recorder::refuse(ref.context(), op, "an op cannot move to other IR", "clone it there");
  if (op->getBlock() || ref.tree().isModule || findOutsideUserOfRegions(op))
    Recorder::refuse(ref.context(), newParent, "an op cannot come from other IR", "clone it");
}

[[gnu::flatten]] void moveOp(const OpRef &ref, const Position &position) {
  ContextBase &context = ref.context();
  checkSameContext(context, position.landmark(), "the destination");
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
  } else if (Recorder *recorder = Recorder::of(context, op)) {
    recorder->noteMoved(op, previous);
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
  Recorder::refuse(context, op, "an op cannot be detached", "move it, or erase it");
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
  if (Recorder *recorder = Recorder::of(context, op)) {
    recorder->erase(op);
    return context.noteNativeEdit();
  }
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
    UseCursor::stepPast(context, op);
    destroyInsideOut(op);
  }
  context.noteEdit();
  if (ref.tree().hasCrossTreeUses)
    sweepOrphansIfDue(context);
}

} // namespace keel
