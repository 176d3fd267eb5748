#include "context/Verify.h"

#include "compat/ops/Checks.h"
#include "lifetime/OutsideUses.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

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

/// Attached at the first verification. Only passes and walking patterns that are written in Python
/// take IR that has not been verified.
struct OpChecks : Context::State {
  bool areAttached = false;
};

struct Memory : Context::State {
  bool isTrusted = true;
};

/// Whether a dialect that loads later may have something to say about `root` or an op in it.
bool mayConcernOtherDialects(Operation *root) {
  auto namesDialect = [](NamedAttribute each) { return each.getName().strref().contains('.'); };
  auto visit = [&](Operation *op) {
    auto function = op->getNumRegions() ? dyn_cast<FunctionOpInterface>(op) : nullptr;
    return WalkResult(
        failure(!op->isRegistered() || llvm::any_of(op->getRawDictionaryAttrs(), namesDialect) ||
                (function && (function.getArgAttrsAttr() || function.getResAttrsAttr()))));
  };
  return root->walk(visit).wasInterrupted();
}

} // namespace

bool isKnownValid(const OpRef &op) {
  Context &context = Context::of(op);
  uint64_t verified = op.tree().verifiedVersion;
  if (!context.treeLocks.empty() || verified != context.version() ||
      !context.state<Memory>().isTrusted)
    return false;
  if (verified == context.validityVersion())
    return true;
  // Only the dialects have changed.
  if (mayConcernOtherDialects(op.get()))
    return false;
  noteVerified(op);
  return true;
}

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
