#include "lifetime/TreeLock.h"

#include "lifetime/CrossTreeUses.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/Recorder.h"

using namespace mlir;

namespace keel {

TreeLock::TreeLock(const OpRef &op, const OpRef &reach, const char *worker)
    : context(op.context()), op(op), reach(reach), worker(worker) {
  checkInside(context, op.get());
  Recorder::refuse(context, op.get(), "passes and patterns cannot run on the same IR",
                   "run them afterwards");
  context.expectNativeEdit();
  context.lists.forgetInside(reach.get());
  context.treeLocks.push_back(this);
  context.destroyer = worker;
  context.noteNativeEdit();
}

TreeLock::TreeLock(ContextBase &context, const OpRef &op, const char *worker)
    : context(context), op(op), worker(worker) {
  context.treeLocks.push_back(this);
}

TreeLock::TreeLock(const OpRef &op, Query) : TreeLock(op.context(), op, "an analysis") {
  isQuery = true;
}

TreeLock::~TreeLock() {
  context.mutex.tryAwait();
  llvm::erase(context.treeLocks, this);
  context.destroyer =
      context.treeLocks.empty() ? ContextBase::unknownDestroyer : context.treeLocks.back()->worker;
  if (reach)
    context.noteNativeEdit();
  if (context.treeLocks.empty())
    context.newlyCrossed.clear();
  if (!context.orphans.empty())
    sweepOrphansIfDue(context);
}

/// A conversion takes the blocks that it will erase out of their regions, and may put them back.
static bool isInDetachedBlock(Operation *op) { return !op || rootOf(op)->getBlock(); }

bool TreeLock::covers(Operation *other) const {
  Operation *root = rootOf(other);
  return !op || root->getBlock() || (op.isAlive() && rootOf(op.get()) == root);
}

bool TreeLock::isInQuery(ContextBase &context) {
  for (TreeLock *lock : llvm::reverse(context.treeLocks))
    if (lock->thread == std::this_thread::get_id())
      return lock->isQuery;
  return false;
}

bool TreeLock::isLocked(ContextBase &context, Operation *op) {
  return llvm::any_of(context.treeLocks, [&](TreeLock *lock) { return lock->covers(op); });
}

bool TreeLock::mayChange(ContextBase &context, Operation *op) {
  return llvm::any_of(context.treeLocks, [&](TreeLock *lock) {
    return isInDetachedBlock(op) || (lock->reach.isAlive() && lock->reach->isAncestor(op));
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
    if (Recorder *recorder = lock->editScope->recorder)
      if (Operation *holder = inside ? op : op->getParentOp();
          isInDetachedBlock(op) || (holder && recorder->isErased(holder)))
        throwRuntimeError("{0} cannot be changed: the conversion has erased or replaced it, or "
                          "what is around it",
                          op->getName());
    Operation *scope = lock->editScope->scope;
    if (!(inside ? scope->isAncestor(op) : scope->isProperAncestor(op)))
      throwRuntimeError("{0} cannot be changed: {1} may edit only the inside of its {2}",
                        op->getName(), lock->worker, scope->getName());
  }
}

bool TreeLock::allowsWhole(ContextBase &context, Operation *op) {
  return llvm::all_of(context.treeLocks, [&](TreeLock *lock) {
    return !lock->covers(op) ||
           (lock->isOpenToThisThread() && lock->editScope->scope->isProperAncestor(op));
  });
}

void TreeLock::checkCrossTreeUse(ContextBase &context, Operation *op) {
  for (TreeLock *lock : context.treeLocks) {
    if (!lock->covers(op))
      continue;
    if (!lock->isOpenToThisThread())
      throwRuntimeError("the IR of {0} cannot be used from outside while {1} is working on it",
                        op->getName(), lock->worker);
    if (lock->editScope->recorder && isInDetachedBlock(op))
      throwRuntimeError("{0} cannot be used: the conversion has erased its block", op->getName());
    lock->editScope->mayHaveCrossTreeUses = true;
  }
}

TreeLock::EditScope *TreeLock::innermostScope(ContextBase &context, Operation *op) {
  for (TreeLock *lock : llvm::reverse(context.treeLocks))
    if (lock->editScope && lock->editScope->scope->isAncestor(op))
      return lock->editScope;
  return nullptr;
}

Recorder *TreeLock::recorderOf(ContextBase &context, Operation *op) {
  for (TreeLock *lock : context.treeLocks)
    if (lock->editScope && lock->editScope->recorder && lock->covers(op))
      return lock->editScope->recorder;
  return nullptr;
}

bool TreeLock::hasListeners(ContextBase &context) {
  return llvm::any_of(context.treeLocks,
                      [](TreeLock *lock) { return lock->editScope && lock->editScope->listener; });
}

void TreeLock::notifyListeners(ContextBase &context, Operation *op,
                               llvm::function_ref<void(RewriterBase::Listener &)> notify) {
  if (Block *block = op->getBlock())
    TreeLock::notify(context, block, notify);
}

void TreeLock::notify(ContextBase &context, Block *block,
                      llvm::function_ref<void(RewriterBase::Listener &)> notify) {
  Operation *owner = block->getParentOp();
  if (EditScope *scope = owner ? innermostScope(context, owner) : nullptr; scope && scope->listener)
    notify(*scope->listener);
}

TreeLock::EditScope::EditScope(TreeLock &lock, Operation *scope, RewriterBase::Listener *listener,
                               Recorder *recorder)
    : lock(lock), scope(scope), listener(listener), recorder(recorder),
      previous(std::exchange(lock.editScope, this)) {}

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
  SmallVector<OpRef> users =
      findCrossTreeUsers(lock.op->isAncestor(scope) ? lock.op : OpRef(scope, lock.op.tree()));
  for (const OpRef &userRef : users)
    sever(userRef, rootOf(scope));

  if (Operation *user = findUserOfOtherTree(scope))
    throwValueError("{0} left {1} using an op that is not inserted", lock.worker, user->getName());
  if (!users.empty())
    throwValueError("{0} left {1} detached, but still using the IR that it works on", lock.worker,
                    users.front()->getName());
}

} // namespace keel
