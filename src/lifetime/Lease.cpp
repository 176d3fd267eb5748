#include "lifetime/Lease.h"

#include "lifetime/Crossings.h"
#include "lifetime/Outsiders.h"

using namespace mlir;

namespace keel {

void Anchor::awaitHolder() const {
  while (held && holder != std::this_thread::get_id()) {
    PyThreadState *state = PyEval_SaveThread();
    holding.lock();
    holding.unlock();
    PyEval_RestoreThread(state);
  }
}

Lease::Lease(const OpRef &op, const char *worker) : op(op), worker(worker) {
  Anchor &anchor = op.anchor();
  checkInside(anchor, op.get());
  anchor.leases.push_back(this);
  anchor.destroyer = worker;
  anchor.noteLayoutEdit();
}

Lease::~Lease() {
  Anchor &anchor = op.anchor();
  anchor.await();
  llvm::erase(anchor.leases, this);
  anchor.destroyer =
      anchor.leases.empty() ? Anchor::unknownDestroyer : anchor.leases.back()->worker;
  anchor.noteLayoutEdit();
  sweepOrphans(anchor);
}

bool Lease::covers(Operation *other) const {
  return op.isAlive() && rootOf(op.get()) == rootOf(other);
}

bool Lease::isOpenToThisThread() const { return opening && thread == std::this_thread::get_id(); }

void Lease::check(Anchor &anchor, Operation *op, bool inside) {
  for (Lease *lease : anchor.leases) {
    if (!lease->covers(op))
      continue;
    if (!lease->isOpenToThisThread())
      throwRuntimeError("{0} cannot be changed while {1} is working on its IR", op->getName(),
                        lease->worker);
    Operation *scope = lease->opening->scope;
    if (!(inside ? scope->isAncestor(op) : scope->isProperAncestor(op)))
      throwRuntimeError("{0} cannot be changed: {1} may edit only the inside of its {2}",
                        op->getName(), lease->worker, scope->getName());
  }
}

void Lease::checkCrossing(Anchor &anchor, Operation *op) {
  for (Lease *lease : anchor.leases) {
    if (!lease->covers(op))
      continue;
    if (!lease->isOpenToThisThread())
      throwRuntimeError("the IR of {0} cannot be used from outside while {1} is working on it",
                        op->getName(), lease->worker);
    lease->opening->mayHaveCrossings = true;
  }
}

void Lease::notifyListeners(Anchor &anchor, Operation *op,
                            llvm::function_ref<void(RewriterBase::Listener &)> notify) {
  for (Lease *lease : anchor.leases)
    if (Opening *opening = lease->opening;
        opening && opening->listener && opening->scope->isProperAncestor(op))
      notify(*opening->listener);
}

void Lease::notifyBlockErased(Anchor &anchor, Block *block) {
  for (Lease *lease : anchor.leases)
    if (Opening *opening = lease->opening;
        opening && opening->listener && opening->scope->isAncestor(block->getParentOp()))
      opening->listener->notifyBlockErased(block);
}

Lease::Opening::Opening(Lease &lease, Operation *scope, RewriterBase::Listener *listener)
    : lease(lease), scope(scope), listener(listener), previous(std::exchange(lease.opening, this)) {
  lease.op.anchor().noteLayoutEdit();
}

Lease::Opening::~Opening() {
  lease.op.anchor().await();
  lease.opening = previous;
}

void Lease::Opening::checkNoCrossings() {
  if (!std::exchange(mayHaveCrossings, false))
    return;
  Anchor &anchor = lease.op.anchor();
  anchor.await();
  sweepOrphans(anchor);

  SmallVector<OpRef> outsiders = findOutsiders(lease.op);
  for (const OpRef &outsider : outsiders)
    sever(outsider, rootOf(scope));

  if (Operation *user = findUserOfOtherTree(scope))
    throwValueError("{0} left {1} using an op that is not inserted", lease.worker, user->getName());
  if (!outsiders.empty())
    throwValueError("{0} left {1} detached, but still using the IR that it works on", lease.worker,
                    outsiders.front()->getName());
}

Hold::Hold(Anchor &anchor) : anchor(anchor) { begin(); }

Hold::~Hold() {
  end();
  sweepOrphans(anchor);
}

void Hold::begin() {
  anchor.await();
  anchor.holding.lock();
  anchor.held = true;
  anchor.holder = std::this_thread::get_id();
  threadState = PyEval_SaveThread();
}

void Hold::end() {
  PyEval_RestoreThread(threadState);
  anchor.held = false;
  anchor.holding.unlock();
}

} // namespace keel
