#include "context/Verify.h"

#include "compat/ops/Checks.h"
#include "lifetime/OutsideUses.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace keel {
namespace {

/// MLIR's dominance check cannot cope with a value that is in no region of the same tree.
bool usesOnlyItsOwnTree(Operation *op) {
  for (Region &region : op->getRegions())
    for (Operation &child : region.getOps())
      if (Operation *user = findUserOfOtherTree(&child)) {
        user->emitOpError("uses a value or block that is detached or in another module");
        return false;
      }
  return true;
}

/// Nothing transforms or prints IR before it has come through here once.
struct OpChecks : Context::State {
  bool areAttached = false;
};

struct Memory : Context::State {
  bool isTrusted = true;
};

bool isKnownValid(const OpRef &op) {
  const Tree &tree = op.tree();
  return tree.verifiedVersion == Context::of(op).validityVersion() &&
         op.context().treeLocks.empty() && Context::of(op).state<Memory>().isTrusted;
}

} // namespace

bool isValid(Boundary &call, const OpRef &ref) {
  Operation *op = ref.get();
  if (isKnownValid(ref))
    return true;
  if (ref.tree().mayHaveCrossTreeUses() && !usesOnlyItsOwnTree(op))
    return false;
  bool &areAttached = Context::of(ref).state<OpChecks>().areAttached;
  bool valid = call.run([&] {
    if (!std::exchange(areAttached, true))
      attachOpChecks(*op->getContext());
    return verify(op);
  });
  if (call.crash())
    call.emitError(op->getLoc()) << "'" << op->getName()
                                 << "' is, or holds, an op too malformed for MLIR's verifier";
  if (valid)
    noteVerified(ref);
  return valid;
}

bool isValidQuietly(const OpRef &op) {
  Boundary silence(Context::of(op));
  return isValid(silence, op);
}

void verifyOrThrow(const OpRef &op, StringRef failure) {
  Boundary call(Context::of(op));
  if (!isValid(call, op))
    call.fail(failure);
}

void checkNotUsedFromOutside(const OpRef &ref) {
  Operation *op = ref.get();
  if (!op->getBlock() && !ref.tree().mayHaveCrossTreeUses())
    return;
  auto search = [&](UserFilter filter) { return findOutsideUserOfRegions(op, filter); };
  if (Operation *user = findLiveUser(ref.context(), search))
    throwValueError("the inside of {0} is used from outside it, by {1} at {2}", op->getName(),
                    user->getName(), user->getLoc());
}

void stopRememberingValidity(Context &context) { context.state<Memory>().isTrusted = false; }

void noteNewRules(Context &context) {
  context.nonTerminators = {};
  context.noteEdit();
}

void noteVerified(const OpRef &op) {
  if (!op->getBlock() && op.tree().root == &op.getWatch())
    op.tree().verifiedVersion = Context::of(op).validityVersion();
}

} // namespace keel
