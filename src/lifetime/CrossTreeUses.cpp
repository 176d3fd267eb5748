#include "lifetime/CrossTreeUses.h"

#include "lifetime/Edit.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/TreeLock.h"
#include "lifetime/UseCursor.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {

SmallVector<OpRef> findCrossTreeUsers(const OpRef &op) {
  llvm::SetVector<Operation *> users;
  Operation *root = rootOf(op.get());
  findLiveUser(op.context(), [&](UserFilter isLive) {
    users.clear();
    return findOutsideUserOfRegions(op.get(), [&](Operation *user) {
      // An op in a block that a conversion has taken out is in no other tree.
      if (Operation *top = rootOf(user);
          top != root && !top->getBlock() && (!isLive || isLive(user)))
        users.insert(user);
      return false;
    });
  });
  return llvm::map_to_vector(users, [&](Operation *user) { return OpRef(user, op.context()); });
}

bool mayHaveGainedCrossTreeUses(const OpRef &op) {
  Operation *root = rootOf(op.get());
  auto isInTree = [&](Operation *other) { return rootOf(other) == root; };
  return op.context().isSharedWithC() || llvm::any_of(op.context().newlyCrossed, [&](Tree *tree) {
           if (tree == &op.tree() || !tree->root || !tree->root->isAlive())
             return false;
           auto *other = static_cast<Operation *>(tree->root->object);
           return findOutsideUser(other, isInTree) || findUserOfOtherTree(other, isInTree);
         });
}

void sever(const OpRef &userRef, Operation *root) {
  Operation *user = userRef.get();
  OpBuilder builder(user->getContext());
  auto standIn = [&](OperationState &state) {
    OpRef op = OpRef::adopt(builder.create(state), userRef.context());
    op.tree().hasCrossTreeUses = true;
    return op;
  };
  auto isInside = [&](Operation *op) { return op && root->isAncestor(op); };
  for (OpOperand &operand : user->getOpOperands()) {
    if (!isInside(opAround(operand.get())))
      continue;
    OperationState state(user->getLoc(), UnrealizedConversionCastOp::getOperationName());
    state.addTypes(operand.get().getType());
    OpRef placeholder = standIn(state);
    UseCursor::set(userRef.context(), operand, placeholder->getResult(0));
  }
  for (BlockOperand &successor : user->getBlockOperands()) {
    if (!isInside(successor.get()->getParentOp()))
      continue;
    OperationState state(user->getLoc(), ModuleOp::getOperationName());
    state.addRegion()->emplaceBlock();
    OpRef placeholder = standIn(state);
    successor.set(&placeholder->getRegion(0).front());
  }
}

ParkedUses::ParkedUses(const OpRef &scope) {
  // Inside a pass or pattern, the outer run has seen to them.
  if (!scope.tree().mayHaveCrossTreeUses() || TreeLock::isLocked(scope.context(), scope.get()))
    return;
  for (const OpRef &user : findCrossTreeUsers(scope)) {
    auto values = llvm::to_vector(user->getOperands());
    auto blocks = llvm::to_vector(user->getSuccessors());
    sever(user, rootOf(scope.get()));
    for (auto [index, value] : llvm::enumerate(values))
      if (Value now = user->getOperand(index); now != value)
        operands.push_back({user, static_cast<unsigned>(index), ValueRef(value, scope.tree()),
                            ValueRef::reached(now, user.tree())});
    for (auto [index, block] : llvm::enumerate(blocks))
      if (Block *now = user->getSuccessor(index); now != block)
        successors.push_back({user, static_cast<unsigned>(index), BlockRef(block, scope.tree()),
                              BlockRef::reached(now, user.tree())});
  }
}

ParkedUses::~ParkedUses() {
  // A callback may have edited or erased the user in the meantime.
  auto giveBack = [](const auto &use, auto usedBy, auto set) {
    if (!use.user.isAlive() || !use.original.isAlive() || !use.placeholder.isAlive())
      return;
    try {
      auto used = usedBy(use.user.get());
      if (use.index < used.size() && used[use.index] == use.placeholder.get())
        set(use.user, use.index, use.original);
    } catch (const std::exception &) {
      // Another thread has begun to transform one of the trees, so the placeholder stays.
      return;
    }
  };
  for (const auto &use : operands)
    giveBack(use, [](Operation *user) { return user->getOperands(); }, setOperand);
  for (const auto &use : successors)
    giveBack(use, [](Operation *user) { return user->getSuccessors(); }, setSuccessor);
}

} // namespace keel
