// The edits that make and move blocks and change their arguments.

#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/TreeLock.h"

using namespace mlir;

namespace keel {

static void noteInserted(ContextBase &context, Block *block) {
  context.lists.noteInserted(block);
  TreeLock::notify(context, block, [&](RewriterBase::Listener &listener) {
    listener.notifyBlockInserted(block, /*previous=*/nullptr, {});
  });
}

RegionRef regionOf(const BlockRef &ref) {
  Block *block = ref.get();
  Operation *owner = ownerOf(block);
  return {OpRef(owner, ref.tree()), block->getParent()->getRegionNumber()};
}

BlockRef createBlock(const RegionRef &ref, Block *before, TypeRange types,
                     ArrayRef<Location> locations) {
  Region &region = ref.get();
  Modification modification(ref.op);
  auto *block = new Block;
  region.getBlocks().insert(before ? before->getIterator() : region.end(), block);
  block->addArguments(types, locations);
  noteInserted(ref.op.context(), block);
  return {block, ref.op.tree()};
}

void moveBlockToEnd(const BlockRef &ref, const RegionRef &destination) {
  ContextBase &context = ref.context();
  checkSameContext(context, destination.op, "the region");
  Block *block = ref.get();
  Region &region = destination.get();
  Operation *newOwner = region.getParentOp();
  if (block->findAncestorOpInBlock(*newOwner))
    throwValueError("the block cannot be moved into itself");
  unsigned depth = 1 + (newOwner->getBlock() ? regionDepth(newOwner->getBlock()) : 0);
  for (Operation &op : *block)
    if (op.getNumRegions())
      checkDepth(depth + regionHeight(&op));

  Tree &source = ref.tree(), &target = destination.op.tree();
  Tree::Pin pin(source);
  Modification arrival(destination.op);
  if (Operation *oldOwner = block->getParentOp()) {
    Modification departure(context, oldOwner);
    allowCrossTreeUses(source, oldOwner, target, newOwner);
    Cursor::noteRemoval(ref);
    for (Operation &op : *block)
      notifyErased(context, &op);
    context.lists.noteRemoving(block);
    block->getParent()->getBlocks().remove(block);
  }
  region.push_back(block);
  target.takeOver(block);
  noteInserted(context, block);
  for (Operation &op : *block)
    notifyInserted(context, &op);
}

ValueRef addArgument(const BlockRef &ref, Type type, Location location) {
  Block *block = ref.get();
  Modification modification(ref.context(), ownerOf(block));
  return {block->addArgument(type, location), ref.tree()};
}

void eraseArgument(const BlockRef &ref, unsigned index) {
  Block *block = ref.get();
  BlockArgument argument = block->getArgument(index);
  auto search = [&](UserFilter filter) { return findUserAmong(argument.getUsers(), filter); };
  if (Operation *user = findLiveUser(ref.context(), search))
    throwValueError("argument {0} cannot be erased: it is still used by {1} at {2}", index,
                    user->getName(), user->getLoc());
  Modification modification(ref.context(), ownerOf(block));
  auto blamed = blame(ref.context(), "a call to erase_argument()");
  block->eraseArgument(index);
  ++erasedArguments;
}

} // namespace keel
