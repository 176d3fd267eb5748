#include "lifetime/TreeLock.h"

#include "lifetime/CrossTreeUses.h"
#include "lifetime/OutsideUses.h"

using namespace mlir;

namespace keel {

TreeLock::TreeLock(const OpRef &op, const OpRef &reach, const char *worker)
    : op(op), reach(reach), worker(worker) {
  ContextBase &context = op.context();
  checkInside(context, op.get());
  context.expectNativeEdit();
  context.lists.forgetInside(reach.get());
  context.treeLocks.push_back(this);
  context.destroyer = worker;
  context.noteNativeEdit();
}

TreeLock::~TreeLock() {
  ContextBase &context = op.context();
  context.mutex.tryAwait();
  llvm::erase(context.treeLocks, this);
  context.destroyer =
      context.treeLocks.empty() ? ContextBase::unknownDestroyer : context.treeLocks.back()->worker;
  context.noteNativeEdit();
  if (context.treeLocks.empty())
    context.newlyCrossed.clear();
  if (!context.orphans.empty())
    sweepOrphansIfDue(context);
}

bool TreeLock::covers(Operation *other) const {
  return op.isAlive() && rootOf(op.get()) == rootOf(other);
}

bool TreeLock::isLocked(ContextBase &context, Operation *op) {
  return llvm::any_of(context.treeLocks, [&](TreeLock *lock) { return lock->covers(op); });
}

bool TreeLock::mayChange(ContextBase &context, Operation *op) {
  return llvm::any_of(context.treeLocks, [&](TreeLock *lock) {
    return lock->reach.isAlive() && lock->reach->isAncestor(op);
  });
}

bool TreeLock::isOpenToThisThread() const {
  return editScope && thread == std::this_thread::get_id();
}

void TreeLock::check(ContextBase &context, Operation *op, bool inside) {
  for (TreeLock *lock : context.treeLocks) {
    if (!lock->covers(op))
      continue;
    if (!lock->isOpenToThisThread())
      throwRuntimeError("{0} cannot be changed while {1} is working on its IR", op->getName(),
                        lock->worker);
    Operation *scope = lock->editScope->scope;
    if (!(inside ? scope->isAncestor(op) : scope->isProperAncestor(op)))
      throwRuntimeError("{0} cannot be changed: {1} may edit only the inside of its {2}",
                        op->getName(), lock->worker, scope->getName());
  }
}

void TreeLock::checkCrossTreeUse(ContextBase &context, Operation *op) {
  for (TreeLock *lock : context.treeLocks) {
    if (!lock->covers(op))
      continue;
    if (!lock->isOpenToThisThread())
      throwRuntimeError("the IR of {0} cannot be used from outside while {1} is working on it",
                        op->getName(), lock->worker);
    lock->editScope->mayHaveCrossTreeUses = true;
  }
}

void TreeLock::notifyListeners(ContextBase &context, Operation *op,
                               llvm::function_ref<void(RewriterBase::Listener &)> notify) {
  for (TreeLock *lock : context.treeLocks)
    if (EditScope *editScope = lock->editScope;
        editScope && editScope->listener && editScope->scope->isProperAncestor(op))
      notify(*editScope->listener);
}

void TreeLock::notify(ContextBase &context, Block *block,
                      llvm::function_ref<void(RewriterBase::Listener &)> notify) {
  for (TreeLock *lock : context.treeLocks)
    if (EditScope *editScope = lock->editScope;
        editScope && editScope->listener && editScope->scope->isAncestor(block->getParentOp()))
      notify(*editScope->listener);
}

TreeLock::EditScope::EditScope(TreeLock &lock, Operation *scope, RewriterBase::Listener *listener)
    : lock(lock), scope(scope), listener(listener), previous(std::exchange(lock.editScope, this)) {}

TreeLock::EditScope::~EditScope() {
  lock.op.context().mutex.tryAwait();
  lock.editScope = previous;
}

void TreeLock::EditScope::checkNoCrossTreeUses() {
  if (!std::exchange(mayHaveCrossTreeUses, false))
    return;
  bool gained = mayHaveGainedCrossTreeUses(lock.op);
  if (ContextBase &context = lock.op.context(); context.treeLocks.size() == 1)
    context.newlyCrossed.clear();
  if (!gained)
    return;
  SmallVector<OpRef> users = findCrossTreeUsers(lock.op);
  for (const OpRef &userRef : users)
    sever(userRef, rootOf(scope));

  if (Operation *user = findUserOfOtherTree(scope))
    throwValueError("{0} left {1} using an op that is not inserted", lock.worker, user->getName());
  if (!users.empty())
    throwValueError("{0} left {1} detached, but still using the IR that it works on", lock.worker,
                    users.front()->getName());
}

} // namespace keel
