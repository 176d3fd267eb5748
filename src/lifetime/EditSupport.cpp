#include "lifetime/EditSupport.h"

#include "lifetime/OutsideUses.h"
#include "lifetime/Recorder.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace keel {

Place resolve(const Position &position) {
  Block *block = nullptr;
  Block::iterator before;
  if (position.before) {
    Operation *op = position.before.get();
    block = blockAround(op);
    before = op->getIterator();
  } else {
    block = position.block.get();
    before = block->end();
  }
  Tree &tree = position.landmark().tree();
  if (!tree.context.treeLocks.empty())
    TreeLock::checkInside(tree.context, ownerOf(block));
  return {block, before, tree};
}

unsigned regionDepth(Block *block) {
  unsigned depth = 0;
  for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
    ++depth;
  return depth;
}

unsigned regionHeight(Operation *op) {
  // No recursion: this is what finds out whether recursion is safe.
  unsigned height = 0;
  SmallVector<std::pair<Operation *, unsigned>> pending{{op, 1}};
  while (!pending.empty()) {
    auto [holder, depth] = pending.pop_back_val();
    for (Region &region : holder->getRegions()) {
      height = std::max(height, depth);
      for (Operation &nested : region.getOps())
        if (nested.getNumRegions())
          pending.emplace_back(&nested, depth + 1);
    }
  }
  return height;
}

unsigned regionHeight(Block *block) {
  unsigned height = 0;
  for (Operation &op : *block)
    if (op.getNumRegions())
      height = std::max(height, regionHeight(&op));
  return height;
}

void checkDepth(unsigned depth) {
  if (depth > maxRegionDepth)
    throwValueError("regions would nest {0} deep, and the limit is {1}", depth, maxRegionDepth);
}

void allowCrossTreeUses(Tree &first, Operation *inFirst, Tree &second, Operation *inSecond) {
  if (&first == &second)
    return;
  TreeLock::checkCrossTreeUse(first.context, inFirst);
  TreeLock::checkCrossTreeUse(second.context, inSecond);
  first.noteCrossTreeUse();
  second.noteCrossTreeUse();
}

Block *blockAround(Operation *op) {
  if (!op->getBlock())
    throwValueError("there is no place next to {0}, which is detached", op->getName());
  return op->getBlock();
}

Operation *ownerOf(Block *block) {
  Operation *owner = block->getParentOp();
  if (!owner)
    throwValueError("it needs a block that a conversion or another extension has taken out");
  return owner;
}

Operation *opAt(const Ref &ref) {
  const Watch &watch = ref.getWatch();
  if (watch.kind == Watch::Kind::Operation)
    return static_cast<Operation *>(watch.object);
  return ownerOf(watch.kind == Watch::Kind::Block
                     ? static_cast<Block *>(watch.object)
                     : Value::getFromOpaquePointer(watch.object).getParentBlock());
}

void destroyInsideOut(Operation *op) {
  for (Region &region : op->getRegions())
    for (Block &block : llvm::reverse(region)) {
      while (!block.empty())
        destroyInsideOut(&block.back());
      block.dropAllDefinedValueUses();
    }
  op->dropAllUses();
  op->erase();
}

static void noteModified(ContextBase &context, Operation *op) {
  context.noteEdit();
  context.lists.noteModified(op);
  TreeLock::notify(context, op,
                   [&](RewriterBase::Listener &listener) { listener.notifyOperationModified(op); });
}

Modification::Modification(ContextBase &context, Operation *op) : context(context), op(op) {
  TreeLock::checkInside(context, op);
  if (Recorder *recorder = Recorder::of(context, op))
    recorder->willModify(op);
}

Modification::~Modification() { noteModified(context, op); }

RegionEdit::RegionEdit(ContextBase &context, Operation *op) : context(context), op(op) {
  TreeLock::checkInside(context, op);
}

RegionEdit::~RegionEdit() { noteModified(context, op); }

void notifyInserted(ContextBase &context, Operation *op) {
  if (Recorder *recorder = Recorder::of(context, op))
    return recorder->noteCreated(op);
  TreeLock::notify(context, op, [&](RewriterBase::Listener &listener) {
    op->walk<WalkOrder::PreOrder>(
        [&](Operation *inserted) { listener.notifyOperationInserted(inserted, {}); });
  });
}

void notifyErased(ContextBase &context, Operation *op) {
  TreeLock::notify(context, op, [&](RewriterBase::Listener &listener) {
    op->walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *erased) { listener.notifyOperationErased(erased); });
  });
}

} // namespace keel
