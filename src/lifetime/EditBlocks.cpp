// The edits that make and move blocks and change their arguments.

#include "lifetime/BulkEdit.h"
#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/Recorder.h"

using namespace mlir;

namespace keel {

static void insert(ContextBase &context, Region &region, Block *before, Block *block) {
  region.getBlocks().insert(before ? before->getIterator() : region.end(), block);
  context.lists.noteInserted(block);
}

static void notifyInserted(ContextBase &context, Block *block) {
  TreeLock::notify(context, block, [&](RewriterBase::Listener &listener) {
    listener.notifyBlockInserted(block, /*previous=*/nullptr, {});
  });
  for (Operation &op : *block)
    notifyInserted(context, &op);
}

constexpr StringLiteral signatureAdvice = "use rewriter.apply_signature_conversion";

/// A Recorder knows nothing of arguments, but undoes the making of their block.
static void checkUndoable(ContextBase &context, Block *block, StringRef edit) {
  Operation *owner = block->getParentOp();
  if (Recorder *recorder = Recorder::of(context, owner); recorder && !recorder->isNew(block))
    Recorder::refuse(context, owner, edit, signatureAdvice);
}

RegionRef regionOf(const BlockRef &ref) {
  Block *block = ref.get();
  Operation *owner = ownerOf(block);
  return {OpRef(owner, ref.tree()), block->getParent()->getRegionNumber()};
}

[[gnu::flatten]] void adoptBlocks(const RegionRef &ref, Block *before, ArrayRef<Block *> blocks) {
  ContextBase &context = ref.op.context();
  Region &region = ref.get();
  RegionEdit edit(context, region.getParentOp());
  for (Block *block : blocks)
    insert(context, region, before, block);
  if (Recorder *recorder = Recorder::of(context, region.getParentOp()))
    return recorder->noteCreated(blocks);
  for (Block *block : blocks)
    notifyInserted(context, block);
}

[[gnu::flatten]] BlockRef createBlock(const RegionRef &region, Block *before, TypeRange types,
                                      ArrayRef<Location> locations) {
  TreeLock::checkInside(region.op.context(), region.op.get());
  auto *block = new Block;
  block->addArguments(types, locations);
  adoptBlocks(region, before, block);
  return {block, region.op.tree()};
}

void checkMove(const BlockRef &ref, const RegionRef &destination) {
  ContextBase &context = ref.context();
  checkSameContext(context, destination.op, "the region");
  Block *block = ref.get();
  Operation *oldOwner = block->getParentOp(), *newOwner = destination.op.get();
  if (block->findAncestorOpInBlock(*newOwner))
    throwValueError("the block cannot be moved into itself");
  if (unsigned height = regionHeight(block))
    checkDepth(1 + (newOwner->getBlock() ? regionDepth(newOwner->getBlock()) : 0) + height);
  TreeLock::checkInside(context, newOwner);
  if (!oldOwner) {
    if (!context.treeLocks.empty())
      throwRuntimeError("the block cannot be moved: it has been erased or replaced");
    return;
  }
  TreeLock::checkInside(context, oldOwner);
  if (&ref.tree() != &destination.op.tree())
    for (Operation *owner : {oldOwner, newOwner})
      Recorder::refuse(context, owner, "a block cannot move between this IR and other IR",
                       "insert the new op first, or clone the block");
}

void moveBlock(const BlockRef &ref, const RegionRef &destination, const BlockRef &beforeRef) {
  checkMove(ref, destination);
  if (ref == beforeRef)
    return;
  ContextBase &context = ref.context();
  Block *block = ref.get(), *before = beforeRef ? beforeRef.get() : nullptr;
  Region &region = destination.get(), *previous = block->getParent();
  Region::iterator next;

  Tree &source = ref.tree(), &target = destination.op.tree();
  Tree::Pin pin(source);
  RegionEdit arrival(context, region.getParentOp());
  if (Operation *oldOwner = block->getParentOp()) {
    RegionEdit departure(context, oldOwner);
    allowCrossTreeUses(source, oldOwner, target, region.getParentOp());
    Cursor::noteRemoval(ref);
    for (Operation &op : *block)
      notifyErased(context, &op);
    context.lists.noteRemoving(block);
    next = std::next(block->getIterator());
    previous->getBlocks().remove(block);
  }
  insert(context, region, before, block);
  if (&source != &target)
    target.takeOver(block);
  if (Recorder *recorder = Recorder::of(context, region.getParentOp()))
    recorder->noteMoved(block, previous, next);
  else
    notifyInserted(context, block);
}

void moveBlockToEnd(const BlockRef &block, const RegionRef &region) {
  moveBlock(block, region, {});
}

ValueRef addArgument(const BlockRef &ref, Type type, Location location) {
  Block *block = ref.get();
  RegionEdit edit(ref.context(), ownerOf(block));
  checkUndoable(ref.context(), block, "an argument cannot be added");
  return {block->addArgument(type, location), ref.tree()};
}

void setType(const ValueRef &ref, Type type) {
  Value value = ref.get();
  ContextBase &context = ref.context();
  Operation *op = opAt(ref);
  RegionEdit edit(context, op);
  if (isa<BlockArgument>(value))
    checkUndoable(context, value.getParentBlock(), "the type of an argument cannot be set");
  else if (Recorder *recorder = Recorder::of(context, op); recorder && !recorder->isNew(op))
    Recorder::refuse(context, op, "the type of a result cannot be set", "replace its op");
  value.setType(type);
}

void setArgumentLocation(const ValueRef &ref, Location location) {
  auto argument = cast<BlockArgument>(ref.get());
  RegionEdit edit(ref.context(), opAt(ref));
  checkUndoable(ref.context(), argument.getOwner(), "the location of an argument cannot be set");
  argument.setLoc(location);
}

void eraseArgument(const BlockRef &ref, unsigned index) {
  Block *block = ref.get();
  Recorder::refuse(ref.context(), ownerOf(block), "an argument cannot be erased", signatureAdvice);
  BlockArgument argument = block->getArgument(index);
  auto search = [&](UserFilter filter) { return findUserAmong(argument.getUsers(), filter); };
  if (Operation *user = findLiveUser(ref.context(), search))
    throwValueError("argument {0} cannot be erased: it is still used by {1} at {2}", index,
                    user->getName(), user->getLoc());
  RegionEdit edit(ref.context(), ownerOf(block));
  auto blamed = blame(ref.context(), "a call to erase_argument()");
  block->eraseArgument(index);
  ++erasedArguments;
}

} // namespace keel
