#include "lifetime/Refs.h"

#include "lifetime/OutsideUses.h"

using namespace mlir;

namespace keel {
namespace {

const void *nameOf(Operation *op) { return op ? op->getName().getAsOpaquePointer() : nullptr; }

Watch *watchFor(Operation *op, Tree &tree) {
  void *allocation = allocationOf(op);
  Watch *watch = Watch::find(allocation);
  return watch ? watch : Watch::create(Watch::Kind::Operation, op, allocation, tree, nameOf(op));
}

Watch *watchFor(Block *block, Tree &tree) {
  Watch *watch = Watch::find(allocationOf(block));
  return watch ? watch
               : Watch::create(Watch::Kind::Block, block, allocationOf(block), tree,
                               nameOf(block->getParentOp()));
}

Watch *watchFor(Value value, Tree &tree) {
  if (!value)
    throwValueError("the operand has no value");
  if (auto result = dyn_cast<OpResult>(value))
    return watchFor(result.getOwner(), tree);
  void *allocation = allocationOf(cast<BlockArgument>(value));
  Watch *watch = Watch::find(allocation);
  return watch ? watch
               : Watch::create(Watch::Kind::Argument, allocation, allocation, tree,
                               nameOf(opAround(value)));
}

Tree &treeReached(Operation *op, Tree &origin) {
  return op ? Tree::containing(origin.context, op) : origin;
}

} // namespace

void Ref::throwStale(const char *noun, const char *relation) const {
  if (!watch)
    throwRuntimeError("the {0} was never initialized", noun);
  StringRef name =
      watch->opName ? OperationName::getFromOpaquePointer(watch->opName).getStringRef() : "no op";
  throwRuntimeError("the {0} has been invalidated: {1}{2} was erased by {3}", noun, relation, name,
                    watch->destroyer.load());
}

[[gnu::flatten]] OpRef::OpRef(Operation *op, Tree &tree) : Ref(watchFor(op, tree)) {}

OpRef OpRef::reached(Operation *op, Tree &origin) {
  return {op, origin.mayHaveCrossTreeUses() ? treeReached(op, origin) : origin};
}

[[gnu::flatten]] BlockRef::BlockRef(Block *block, Tree &tree) : Ref(watchFor(block, tree)) {}

BlockRef BlockRef::reached(Block *block, Tree &origin) {
  if (!block)
    throwValueError("the successor has no block");
  return {block,
          origin.mayHaveCrossTreeUses() ? treeReached(block->getParentOp(), origin) : origin};
}

[[gnu::flatten]] ValueRef::ValueRef(Value value, Tree &tree) : Ref(watchFor(value, tree)) {
  if (auto result = dyn_cast<OpResult>(value))
    index = result.getResultNumber();
}

ValueRef ValueRef::reached(Value value, Tree &origin) {
  return {value,
          value && origin.mayHaveCrossTreeUses() ? treeReached(opAround(value), origin) : origin};
}

void ValueRef::throwNotOneResult(Operation *op) {
  throwValueError("{0} has {1} results, where an op with exactly one is needed", op->getName(),
                  op->getNumResults());
}

} // namespace keel
