// The edits that change what an op uses.

#include "lifetime/BulkEdit.h"
#include "lifetime/EditSupport.h"
#include "lifetime/Recorder.h"
#include "lifetime/UseCursor.h"

using namespace mlir;

namespace keel {
namespace {

/// Checks that `user` may start to use `used`, and runs `edit`.
template <typename UsedRef, typename Edit>
void redirect(const OpRef &user, const UsedRef &used, StringRef argument, Edit edit) {
  ContextBase &context = user.context();
  checkSameContext(context, used, argument);
  Operation *op = user.get();
  auto target = used.get();
  TreeLock::checkWhole(context, op);
  if (&user.tree() != &used.tree())
    allowCrossTreeUses(user.tree(), op, used.tree(), opAt(used));
  {
    Modification modification(context, op);
    edit(op, target);
  }
  if (user.tree().hasCrossTreeUses)
    sweepOrphansIfDue(context);
}

} // namespace

void setOperand(const OpRef &op, unsigned index, const ValueRef &value) {
  redirect(op, value, "the value", [&](Operation *user, Value target) {
    UseCursor::set(op.context(), user->getOpOperand(index), target);
  });
}

void setSuccessor(const OpRef &op, unsigned index, const BlockRef &block) {
  redirect(op, block, "the block",
           [&](Operation *user, Block *target) { user->setSuccessor(target, index); });
}

void replaceUses(const ValueRef &from, const ValueRef &to,
                 llvm::function_ref<bool(Operation *)> filter) {
  auto byUser = [&](OpOperand &use) { return filter(use.getOwner()); };
  replaceUsesIf(from, to, filter ? function_ref<bool(OpOperand &)>(byUser) : nullptr);
}

void replaceUsesIf(const ValueRef &from, const ValueRef &to,
                   llvm::function_ref<bool(OpOperand &)> filter) {
  ContextBase &context = from.context();
  checkSameContext(context, to, "the replacement");
  Value old = from.get(), replacement = to.get();
  if (old == replacement)
    return;

  SmallVector<OpOperand *> uses;
  for (OpOperand &use : old.getUses())
    if (!isErased(context, use.getOwner()) && (!filter || filter(use)))
      uses.push_back(&use);
  for (OpOperand *use : uses)
    TreeLock::checkWhole(context, use->getOwner());
  // Letting go of a tree that nothing else holds would free it, and the uses in it.
  SmallVector<OpRef, 0> users;
  // The users may be in any tree that uses that of `from`.
  if (!uses.empty() && (&from.tree() != &to.tree())) {
    allowCrossTreeUses(from.tree(), opAt(from), to.tree(), opAt(to));
    if (!context.treeLocks.empty())
      for (OpOperand *use : uses) {
        TreeLock::checkCrossTreeUse(context, use->getOwner());
        users.emplace_back(use->getOwner(), context).tree().noteCrossTreeUse();
      }
  }

  // Undoing may destroy the replacement, and nothing undoes an edit to another tree.
  if (!context.treeLocks.empty() && &from.tree() == &to.tree() && from.tree().hasCrossTreeUses)
    for (OpOperand *use : uses)
      if (Operation *user = use->getOwner();
          !Recorder::of(context, user) && Recorder::of(context, opAt(to)))
        allowCrossTreeUses(users.emplace_back(user, context).tree(), user, to.tree(), opAt(to));

  for (OpOperand *use : uses) {
    Modification modification(context, use->getOwner());
    UseCursor::set(context, *use, replacement);
  }
  if (Operation *home = filter || &from.tree() != &to.tree() ? nullptr : opAround(old))
    if (Recorder *recorder = Recorder::of(context, home))
      recorder->noteRedirected(old, replacement);
  // The old definer may now be dead code, which a driver wants to see again.
  if (Operation *definer = old.getDefiningOp())
    TreeLock::notify(context, definer, [&](RewriterBase::Listener &listener) {
      listener.notifyOperationModified(definer);
    });
}

} // namespace keel
