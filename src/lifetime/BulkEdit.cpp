#include "lifetime/BulkEdit.h"

#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/TreeLock.h"
#include "lifetime/UseCursor.h"

using namespace mlir;

namespace keel {
namespace {

SmallVector<OpRef> opsFrom(Block::iterator first, const BlockRef &block) {
  SmallVector<OpRef> ops;
  for (Operation &op : llvm::make_range(first, block->end()))
    ops.emplace_back(&op, block.tree());
  return ops;
}

void checkInBlock(const OpRef &op, const BlockRef &block, StringRef argument) {
  checkSameContext(block.context(), op, argument);
  if (Block *expected = block.get(); op->getBlock() != expected)
    throwValueError("{0}, which is {1}, is not directly in this block", argument, op->getName());
}

void checkNoUser(ContextBase &context, StringRef failure,
                 function_ref<Operation *(UserFilter)> search) {
  if (Operation *user = findLiveUser(context, search))
    throwValueError("the block cannot be {0}: it is still used by {1} at {2}", failure,
                    user->getName(), user->getLoc());
}

/// Throws unless replaceUses() can put `replacements` in the place of the block's arguments.
void checkReplacements(const BlockRef &block, ArrayRef<ValueRef> replacements) {
  ContextBase &context = block.context();
  if (replacements.size() != block->getNumArguments())
    throwValueError("the block has {0} arguments, but `arguments` has {1} values",
                    block->getNumArguments(), replacements.size());
  for (auto [index, replacement] : llvm::enumerate(replacements)) {
    checkSameContext(context, replacement, "a value in `arguments`");
    Value value = replacement.get();
    BlockArgument argument = block->getArgument(index);
    if (isa<BlockArgument>(value) && value.getParentBlock() == block.get())
      throwValueError("arguments[{0}] is an argument of the block, which will be erased", index);
    if (value.getType() != argument.getType())
      throwValueError("arguments[{0}] has type {1}, but the block's argument has type {2}", index,
                      value.getType(), argument.getType());
    if (&replacement.tree() != &block.tree())
      TreeLock::checkCrossTreeUse(context, opAt(replacement));
    for (Operation *user : argument.getUsers())
      TreeLock::checkWhole(context, user);
  }
}

/// Nothing outside the block uses it.
void destroyBlock(const BlockRef &ref, const char *call) {
  ContextBase &context = ref.context();
  Block *block = ref.get();
  Tree::Pin pin(ref.tree());
  {
    Modification modification(context, ownerOf(block));
    Cursor::noteRemoval(ref);
    for (Operation &op : llvm::reverse(*block))
      notifyErased(context, &op);
    TreeLock::notify(context, block,
                     [&](RewriterBase::Listener &listener) { listener.notifyBlockErased(block); });
    auto blamed = blame(context, call);
    context.lists.noteRemoving(block);
    context.lists.forgetInside(block);
    for (Operation &op : *block)
      UseCursor::dropAllReferences(context, &op);
    block->erase();
  }
  context.noteEdit();
  if (ref.tree().hasCrossTreeUses)
    sweepOrphansIfDue(context);
}

void moveAll(ArrayRef<OpRef> ops, const Position &position) {
  for (const OpRef &op : ops)
    moveOp(op, position);
}

} // namespace

void spliceOps(const BlockRef &block, ArrayRef<OpRef> ops, const OpRef &before) {
  if (before)
    checkInBlock(before, block, "before");
  Position position{block, before};
  Place place = resolve(position);
  llvm::SmallPtrSet<Operation *, 16> seen;
  for (auto [index, op] : llvm::enumerate(ops)) {
    checkSameContext(block.context(), op, "an op in `ops`");
    if (!seen.insert(op.get()).second)
      throwValueError("ops[{0}], which is {1}, is listed twice", index, op->getName());
    if (op == before)
      throwValueError("ops[{0}], which is {1}, cannot move before itself", index, op->getName());
    checkMove(op, place);
  }
  moveAll(ops, position);
}

BlockRef splitBlock(const BlockRef &block, const OpRef &op) {
  checkInBlock(op, block, "op");
  BlockRef tail = createBlock(regionOf(block), block->getNextNode(), {}, {});
  moveAll(opsFrom(op->getIterator(), block), {tail, {}});
  return tail;
}

void mergeBlock(const BlockRef &ref, const BlockRef &target, ArrayRef<ValueRef> arguments) {
  ContextBase &context = ref.context();
  checkSameContext(context, target, "other");
  Block *block = ref.get();
  if (target.get() == block)
    throwValueError("the block cannot be merged into itself");
  TreeLock::checkInside(context, ownerOf(block));
  checkNoUser(context, "merged",
              [&](UserFilter filter) { return findUserAmong(block->getUsers(), filter); });
  checkReplacements(ref, arguments);
  Position end{target, {}};
  Place place = resolve(end);
  SmallVector<OpRef> ops = opsFrom(block->begin(), ref);
  for (const OpRef &op : ops)
    checkMove(op, place);

  for (auto [argument, replacement] : llvm::zip_equal(block->getArguments(), arguments))
    replaceUses(ValueRef(argument, ref.tree()), replacement);
  moveAll(ops, end);
  destroyBlock(ref, "a call to merge_into()");
}

void eraseBlock(const BlockRef &ref) {
  Block *block = ref.get();
  TreeLock::checkInside(ref.context(), ownerOf(block));
  checkNoUser(ref.context(), "erased",
              [&](UserFilter filter) { return findOutsideUser(block, filter); });
  destroyBlock(ref, "a call to erase()");
}

} // namespace keel
