#include "lifetime/Copy.h"

#include "lifetime/EditSupport.h"
#include "lifetime/TreeLock.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

/// Calls `visit` with each value and block that an op or block is or holds, in printed order.
template <typename Visit>
void forEachDefinition(Operation *op, const Visit &visit);

template <typename Visit>
void forEachDefinition(Block *block, const Visit &visit) {
  visit(block);
  for (Value argument : block->getArguments())
    visit(argument);
  for (Operation &op : *block)
    forEachDefinition(&op, visit);
}

template <typename Visit>
void forEachDefinition(Operation *op, const Visit &visit) {
  for (Value result : op->getResults())
    visit(result);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      forEachDefinition(&block, visit);
}

/// Operation::cloneWithoutRegions() fills two hash tables on the way.
Operation *copyWithoutRegions(Operation *op) {
  return Operation::create(op->getLoc(), op->getName(), op->getResultTypes(), op->getOperands(),
                           op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                           op->getSuccessors(), op->getNumRegions());
}

/// Copies ops as they are, and then maps their uses in one step: MLIR's own clone keeps using the
/// original wherever a use comes before a definition that it cannot see.
class Copier {
public:
  /// `use` checks that the copies may use what a Ref stands for.
  template <typename Use>
  Copier(const Mapping &given, const Use &use) {
    for (const auto &[from, to] : given.values)
      mapping.map(from.get(), use(to));
    for (const auto &[from, to] : given.blocks)
      mapping.map(from.get(), use(to));
  }

  Operation *copy(Operation *op) {
    Operation *copied = copyWithoutRegions(op);
    for (auto [from, to] : llvm::zip_equal(op->getResults(), copied->getResults()))
      define(from, to);
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), copied->getRegions()))
      for (Block &block : from)
        to.push_back(copy(&block));
    copies.push_back(copied);
    return copied;
  }

  Block *copy(Block *block, bool dropMappedArguments = false) {
    auto *copied = new Block;
    mapping.map(block, copied);
    blocks.push_back(block);
    for (BlockArgument argument : block->getArguments())
      if (!dropMappedArguments || !mapping.contains(argument))
        define(argument, copied->addArgument(argument.getType(), argument.getLoc()));
    for (Operation &op : *block)
      copied->push_back(copy(&op));
    return copied;
  }

  void mapUses() {
    for (Operation *user : copies) {
      for (OpOperand &operand : user->getOpOperands())
        if (Value mapped = mapping.lookupOrNull(operand.get()))
          operand.set(mapped);
      for (BlockOperand &successor : user->getBlockOperands())
        if (Block *mapped = mapping.lookupOrNull(successor.get()))
          successor.set(mapped);
    }
  }

  /// Adds to `made` what the originals define. Their copies are in `target` by now.
  void report(Tree &source, Tree &target, Mapping *made) const {
    if (!made)
      return;
    for (Value value : values)
      made->values.emplace_back(ValueRef(value, source), ValueRef(mapping.lookup(value), target));
    for (Block *block : blocks)
      made->blocks.emplace_back(BlockRef(block, source), BlockRef(mapping.lookup(block), target));
  }

  Value lookUp(Value value) const { return mapping.lookupOrDefault(value); }

private:
  void define(Value original, Value copy) {
    mapping.map(original, copy);
    values.push_back(original);
  }

  IRMapping mapping;
  SmallVector<Value> values;
  SmallVector<Block *> blocks;
  SmallVector<Operation *> copies;
};

auto usesOf(Destination &destination) {
  return [&](const auto &used) { return destination.use(used, "what `mapping` holds"); };
}

/// A guess will do, unless MLIR is at work: its lock may forbid uses from other trees, and a
/// conversion leaves even a top-level op using the blocks that it has taken out.
bool mayCopyUseTreeOf(const OpRef &ref, const Position *position) {
  Operation *op = ref.get();
  if (ref.context().treeLocks.empty() || (position && &position->block.tree() == &ref.tree()))
    return op->getBlock() || ref.tree().hasCrossTreeUses;
  Mapping captures = findCaptures(op, {}, ref.tree());
  return !captures.values.empty() || !captures.blocks.empty();
}

} // namespace

Mapping findCaptures(ArrayRef<Operation *> ops, ArrayRef<Block *> blocks, Tree &tree) {
  llvm::SmallDenseSet<void *, 16> known;
  auto isNews = llvm::makeVisitor(
      [&](Value value) { return known.insert(value.getAsOpaquePointer()).second; },
      [&](Block *block) { return known.insert(block).second; });
  for (Operation *op : ops)
    forEachDefinition(op, isNews);
  for (Block *block : blocks)
    forEachDefinition(block, isNews);

  Mapping captures;
  auto visit = [&](Operation *user) {
    for (Value value : user->getOperands())
      if (value && isNews(value))
        captures.values.emplace_back(ValueRef::reached(value, tree),
                                     ValueRef::reached(value, tree));
    for (Block *block : user->getSuccessors())
      if (block && isNews(block))
        captures.blocks.emplace_back(BlockRef::reached(block, tree),
                                     BlockRef::reached(block, tree));
  };
  for (Operation *op : ops)
    op->walk<WalkOrder::PreOrder>(visit);
  for (Block *block : blocks)
    block->walk<WalkOrder::PreOrder>(visit);
  return captures;
}

OpRef cloneOp(const OpRef &ref, const Position *position) {
  Operation *op = ref.get();
  Destination destination(ref.context(), position, position ? regionHeight(op) : 0);
  if (mayCopyUseTreeOf(ref, position))
    destination.use(ref, "the op");
  if (!op->getNumRegions() && llvm::none_of(op->getOperands(), [&](Value operand) {
        return operand && operand.getDefiningOp() == op;
      }))
    return destination.adopt(copyWithoutRegions(op));
  Copier copier({}, usesOf(destination));
  Operation *copy = copier.copy(op);
  copier.mapUses();
  return destination.adopt(copy);
}

OpRef copyOp(const OpRef &ref, const Position *position, const Mapping &given, Mapping *made) {
  Operation *op = ref.get();
  Destination destination(ref.context(), position, position ? regionHeight(op) : 0);
  Copier copier(given, usesOf(destination));
  Operation *copy = copier.copy(op);
  copier.mapUses();
  OpRef adopted = destination.adopt(copy);
  copier.report(ref.tree(), adopted.tree(), made);
  return adopted;
}

SmallVector<BlockRef> copyBlocks(ArrayRef<BlockRef> blocks, const RegionRef &region,
                                 const BlockRef &before, const Mapping &given, Mapping *made) {
  ContextBase &context = region.op.context();
  Operation *owner = region.op.get();
  Block *next = before ? before.get() : nullptr;
  Tree &tree = region.op.tree();
  TreeLock::checkInside(context, owner);
  unsigned depth = 1 + (owner->getBlock() ? regionDepth(owner->getBlock()) : 0);
  for (const BlockRef &block : blocks) {
    checkSameContext(context, block, "what is cloned");
    checkDepth(depth + regionHeight(block.get()));
  }
  if (blocks.empty())
    return {};

  Copier copier(given, [&](const auto &used) {
    checkSameContext(context, used, "what `mapping` holds");
    auto target = used.get();
    if (&used.tree() != &tree)
      allowCrossTreeUses(tree, owner, used.tree(), opAt(used));
    return target;
  });
  SmallVector<Block *> copies;
  for (const BlockRef &block : blocks)
    copies.push_back(copier.copy(block.get(), /*dropMappedArguments=*/copies.empty()));
  copier.mapUses();
  adoptBlocks(region, next, copies);
  copier.report(blocks.front().tree(), tree, made);
  return llvm::map_to_vector(copies, [&](Block *copy) { return BlockRef(copy, tree); });
}

SmallVector<ValueRef> copyBody(const BlockRef &ref, const Position &position, const Mapping &given,
                               Mapping *made) {
  Block *block = ref.get();
  Destination destination(ref.context(), &position, regionHeight(block));
  Operation *terminator = block->mightHaveTerminator() ? &block->back() : nullptr;
  Copier copier(given, usesOf(destination));
  SmallVector<Operation *> copies;
  for (Operation &op : *block)
    if (&op != terminator)
      copies.push_back(copier.copy(&op));
  copier.mapUses();
  for (Operation *copy : copies)
    destination.adopt(copy);

  Tree &tree = position.before ? position.before.tree() : position.block.tree();
  copier.report(ref.tree(), tree, made);
  SmallVector<ValueRef> results;
  if (terminator)
    for (Value operand : terminator->getOperands())
      results.push_back(ValueRef::reached(copier.lookUp(operand), tree));
  return results;
}

} // namespace keel
