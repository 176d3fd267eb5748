// The edits that change what an op uses.

#include "lifetime/EditSupport.h"
#include "lifetime/Lease.h"

using namespace mlir;

namespace keel {
namespace {

/// Checks that `user` may start to use `used`, and runs `edit`.
template <typename UsedRef, typename Edit>
void redirect(const OpRef &user, const UsedRef &used, StringRef argument, Edit edit) {
  Anchor &anchor = user.anchor();
  checkSameContext(anchor, used, argument);
  Operation *op = user.get();
  auto target = used.get();
  Lease::checkWhole(anchor, op);
  entangle(user.tree(), op, used.tree(), opAt(used));
  {
    Modification modification(anchor, op);
    edit(op, target);
  }
  if (user.tree().entangled)
    sweepOrphansIfDue(anchor);
}

} // namespace

void setOperand(const OpRef &op, unsigned index, const ValueRef &value) {
  redirect(op, value, "the value",
           [&](Operation *user, Value target) { user->setOperand(index, target); });
}

void setSuccessor(const OpRef &op, unsigned index, const BlockRef &block) {
  redirect(op, block, "the block",
           [&](Operation *user, Block *target) { user->setSuccessor(target, index); });
}

void replaceUses(const ValueRef &from, const ValueRef &to,
                 llvm::function_ref<bool(Operation *)> filter) {
  Anchor &anchor = from.anchor();
  checkSameContext(anchor, to, "the replacement");
  Value old = from.get(), replacement = to.get();
  if (old == replacement)
    return;

  SmallVector<OpOperand *> uses;
  for (OpOperand &use : old.getUses())
    if (!filter || filter(use.getOwner()))
      uses.push_back(&use);
  for (OpOperand *use : uses)
    Lease::checkWhole(anchor, use->getOwner());
  // The users may be in any tree that is entangled with that of `from`.
  if (!uses.empty() && (&from.tree() != &to.tree())) {
    entangle(from.tree(), opAt(from), to.tree(), opAt(to));
    for (OpOperand *use : uses)
      Lease::checkCrossing(anchor, use->getOwner());
  }

  for (OpOperand *use : uses) {
    Modification modification(anchor, use->getOwner());
    use->set(replacement);
  }
  // The old definer may now be dead code, which a driver wants to see again.
  if (Operation *definer = old.getDefiningOp())
    Lease::notify(anchor, definer, [&](RewriterBase::Listener &listener) {
      listener.notifyOperationModified(definer);
    });
}

} // namespace keel
