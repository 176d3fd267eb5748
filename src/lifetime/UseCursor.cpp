#include "lifetime/UseCursor.h"

using namespace mlir;

namespace keel {

static OpOperand *after(OpOperand *use) {
  return static_cast<OpOperand *>(use->getNextOperandUsingThisValue());
}

OpOperand &Use::get() const {
  if (user->getNumOperands() != operandCount)
    throwRuntimeError(
        "the use has been invalidated: the operands of {0} were changed by native code",
        user->getName());
  return user->getOpOperand(index);
}

UseCursor::UseCursor(ValueRef used) : value(std::move(used)) {
  Value::use_range uses = value.get().getUses();
  rest = uses.empty() ? nullptr : &*uses.begin();
  copy(value.context().isSharedWithC() ? SIZE_MAX : pieceSize);
}

void UseCursor::moveTo(OpOperand *use) {
  auto &cursors = value.context().useCursors;
  if (auto found = rest ? cursors.find(rest) : cursors.end(); found != cursors.end()) {
    found->second.erase(this);
    if (found->second.empty())
      cursors.erase(found);
  }
  rest = nullptr;
  if (use)
    cursors[use].insert(this);
  rest = use;
}

[[gnu::flatten]] void UseCursor::copy(size_t count) {
  SmallVector<Use, 4> piece;
  OpOperand *use = rest;
  for (; use && piece.size() < count; use = after(use))
    piece.push_back({OpRef::reached(use->getOwner(), value.tree()), use->getOperandNumber(),
                     use->getOwner()->getNumOperands()});
  copied.insert(copied.begin(), std::make_move_iterator(piece.rbegin()),
                std::make_move_iterator(piece.rend()));
  moveTo(use);
}

[[gnu::flatten]] bool UseCursor::hasNext() {
  while (value.isAlive()) {
    if (copied.empty()) {
      if (!rest)
        break;
      copy(pieceSize *= 2);
    }
    if (const Use &use = copied.back(); use.isIntact() && use.get().get() == value.get())
      return true;
    Use gone = copied.pop_back_val();
  }
  return false;
}

[[gnu::flatten]] std::optional<Use> UseCursor::next() {
  return hasNext() ? std::optional(copied.pop_back_val()) : std::nullopt;
}

int UseCursor::traverse(visitproc visit, void *arg) const {
  for (const Use &use : copied)
    if (int result = use.traverse(visit, arg))
      return result;
  return value.traverse(visit, arg);
}

void UseCursor::set(ContextBase &context, OpOperand &operand, Value value) {
  if (operand.get() == value)
    return;
  if (auto found = context.useCursors.find(&operand); found != context.useCursors.end())
    for (UseCursor *cursor : llvm::to_vector(found->second))
      cursor->moveTo(after(&operand));
  value ? operand.set(value) : operand.drop();
}

void UseCursor::stepPast(ContextBase &context, Operation *op) {
  if (LLVM_UNLIKELY(!context.useCursors.empty()))
    op->walk([&](Operation *user) {
      for (OpOperand &operand : user->getOpOperands())
        set(context, operand, nullptr);
    });
}

void UseCursor::copyAll(ContextBase &context) {
  if (context.useCursors.empty())
    return;
  auto waiting = std::move(context.useCursors);
  for (const auto &cursors : llvm::make_second_range(waiting))
    for (UseCursor *cursor : cursors)
      cursor->copy(SIZE_MAX);
}

} // namespace keel
