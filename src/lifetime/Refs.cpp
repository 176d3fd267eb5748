#include "lifetime/Refs.h"

#include "lifetime/OutsideUses.h"

using namespace mlir;

namespace keel {
namespace {

Watch *watchFor(Value value, Tree &tree) {
  if (!value)
    throwValueError("the operand has no value");
  auto result = dyn_cast<OpResult>(value);
  return result ? Watch::of(result.getOwner(), tree) : Watch::of(cast<BlockArgument>(value), tree);
}

[[gnu::noinline]] Tree &treeReached(Operation *op, Tree &origin) {
  return op ? Tree::containing(origin.context, op) : origin;
}

} // namespace

void Ref::throwStale(const char *noun, const char *relation) const {
  if (!watch)
    throwRuntimeError("the {0} was never initialized", noun);
  StringRef name =
      watch->opName ? OperationName::getFromOpaquePointer(watch->opName).getStringRef() : "no op";
  throwRuntimeError("the {0} has been invalidated: {1}{2} was erased by {3}", noun, relation, name,
                    watch->destroyer());
}

[[gnu::flatten]] OpRef::OpRef(Operation *op, Tree &tree) : Ref(Watch::of(op, tree)) {}

OpRef OpRef::reached(Operation *op, Tree &origin) {
  return {op, origin.mayHaveCrossTreeUses() ? treeReached(op, origin) : origin};
}

[[gnu::flatten]] BlockRef::BlockRef(Block *block, Tree &tree) : Ref(Watch::of(block, tree)) {}

BlockRef BlockRef::reached(Block *block, Tree &origin) {
  if (!block)
    throwValueError("the successor has no block");
  return {block,
          origin.mayHaveCrossTreeUses() ? treeReached(block->getParentOp(), origin) : origin};
}

[[gnu::flatten]] ValueRef::ValueRef(Value value, Tree &tree)
    : ValueRef(watchFor(value, tree), value) {}

[[gnu::flatten]] ValueRef ValueRef::reached(Value value, Tree &origin) {
  return {value,
          value && origin.mayHaveCrossTreeUses() ? treeReached(opAround(value), origin) : origin};
}

[[gnu::noinline]] Value ValueRef::getUnusual() const {
  auto *op = static_cast<Operation *>(
      checked("value", isArgument() ? "a block argument of " : "a result of "));
  return value.getInt() ? soleResultOf(op) : value.getPointer();
}

void ValueRef::throwNotOneResult(Operation *op) {
  throwValueError("{0} has {1} results, where an op with exactly one is needed", op->getName(),
                  op->getNumResults());
}

} // namespace keel
