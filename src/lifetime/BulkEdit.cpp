#include "lifetime/BulkEdit.h"

#include "lifetime/Cursor.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/Recorder.h"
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
  auto searchUnerased = [&](UserFilter filter) {
    return search(
        [&](Operation *user) { return !isErased(context, user) && (!filter || filter(user)); });
  };
  if (Operation *user = findLiveUser(context, searchUnerased))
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
    // A conversion casts between the two.
    if (value.getType() != argument.getType() && !Recorder::of(context, ownerOf(block.get())))
      throwValueError("arguments[{0}] has type {1}, but the block's argument has type {2}", index,
                      value.getType(), argument.getType());
    if (&replacement.tree() != &block.tree())
      TreeLock::checkCrossTreeUse(context, opAt(replacement));
    for (Operation *user : argument.getUsers())
      if (!isErased(context, user))
        TreeLock::checkWhole(context, user);
  }
}

/// Nothing outside the block uses it.
void destroyBlock(const BlockRef &ref, const char *call) {
  ContextBase &context = ref.context();
  Block *block = ref.get();
  if (Recorder *recorder = Recorder::of(context, ownerOf(block))) {
    Cursor::noteRemoval(ref);
    recorder->erase(block);
    return context.noteNativeEdit();
  }
  Tree::Pin pin(ref.tree());
  {
    RegionEdit edit(context, ownerOf(block));
    Cursor::noteRemoval(ref);
    for (Operation &op : llvm::reverse(*block))
      notifyErased(context, &op);
    TreeLock::notify(context, block,
                     [&](RewriterBase::Listener &listener) { listener.notifyBlockErased(block); });
    auto blamed = blame(context, call);
    context.lists.noteRemoving(block);
    context.lists.forgetInside(block);
    for (Operation &op : *block)
      UseCursor::stepPast(context, &op);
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

void mergeBlock(const BlockRef &ref, const Position &end, ArrayRef<ValueRef> arguments) {
  ContextBase &context = ref.context();
  checkSameContext(context, end.block, "other");
  if (end.before)
    checkInBlock(end.before, end.block, "before");
  Block *block = ref.get();
  if (end.block.get() == block)
    throwValueError("the block cannot be merged into itself");
  TreeLock::checkInside(context, ownerOf(block));
  checkNoUser(context, "merged",
              [&](UserFilter filter) { return findUserAmong(block->getUsers(), filter); });
  checkReplacements(ref, arguments);
  Place place = resolve(end);
  SmallVector<OpRef> ops = opsFrom(block->begin(), ref);
  for (const OpRef &op : ops)
    checkMove(op, place);

  Recorder *recorder = Recorder::of(context, ownerOf(block));
  for (auto [argument, replacement] : llvm::zip_equal(block->getArguments(), arguments)) {
    if (recorder && argument.getType() != replacement.get().getType())
      recorder->noteRedirected(argument, replacement.get());
    else
      replaceUses(ValueRef(argument, ref.tree()), replacement);
  }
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

SmallVector<BlockRef> blocksOf(const RegionRef &region) {
  SmallVector<BlockRef> blocks;
  for (Block &block : region.get())
    blocks.emplace_back(&block, region.op.tree());
  return blocks;
}

void moveBlocks(const RegionRef &source, const RegionRef &region, const BlockRef &before) {
  if (&source.get() == &region.get())
    throwValueError("the region cannot be moved into itself");
  SmallVector<BlockRef> blocks = blocksOf(source);
  for (const BlockRef &block : blocks)
    checkMove(block, region);
  for (const BlockRef &block : blocks)
    moveBlock(block, region, before);
}

void checkReplacement(Operation *op, ValueRange values) {
  if (values.size() != op->getNumResults())
    throwValueError("{0} has {1} results, but was given {2} replacements", op->getName(),
                    op->getNumResults(), values.size());
  for (auto [index, value] : llvm::enumerate(values)) {
    Operation *definer = value ? opAround(value) : nullptr;
    if (!definer)
      throwValueError("replacement {0} for {1} does not exist", index, op->getName());
    if (op->isAncestor(definer))
      throwValueError("replacement {0} is part of the {1} that it replaces", index, op->getName());
    if (rootOf(definer) != rootOf(op))
      throwValueError("replacement {0} is not in the IR of {1}; build it at rewriter.ip", index,
                      op->getName());
    if (isa<OpResult>(value) && llvm::is_contained(definer->getOperands(), op->getResult(index)))
      throwValueError("replacement {0} uses the {1} that it replaces", index, op->getName());
  }
}

void replaceOpWithMultiple(const OpRef &ref, SmallVector<SmallVector<Value>> &&replacements) {
  Operation *op = ref.get();
  TreeLock::checkWhole(ref.context(), op);
  Recorder::of(ref.context(), op)->replace(op, std::move(replacements));
  ref.context().noteNativeEdit();
}

void replaceOp(const OpRef &ref, ArrayRef<ValueRef> replacements) {
  ContextBase &context = ref.context();
  SmallVector<Value> values;
  for (const ValueRef &replacement : replacements) {
    checkSameContext(context, replacement, "the replacement");
    values.push_back(replacement.get());
  }
  Operation *op = ref.get();
  if (Recorder::of(context, op)) {
    SmallVector<SmallVector<Value>> groups;
    for (Value value : values)
      groups.emplace_back().push_back(value);
    return replaceOpWithMultiple(ref, std::move(groups));
  }
  checkReplacement(op, values);
  TreeLock::checkWhole(context, op);
  if (Operation *user = findOutsideUserOfRegions(op))
    throwValueError("a value inside {0} is still used by {1}", op->getName(), user->getName());
  TreeLock::notify(context, op, [&](RewriterBase::Listener &listener) {
    listener.notifyOperationReplaced(op, values);
  });
  for (auto [index, replacement] : llvm::enumerate(replacements))
    replaceUses(ValueRef::result(ref, index), replacement);
  eraseOp(ref);
}

} // namespace keel
