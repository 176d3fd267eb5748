#include "context/Transformation.h"

#include "context/Defaults.h"
#include "context/Verify.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace keel {
namespace {

thread_local Transformation *executing = nullptr;

constexpr const char *crashedWorker = "a crash inside MLIR";

/// An op that is erased while in use leaves null operands, which get placeholders. Returns false
/// for a null successor, which has no such cure.
bool plugNullOperands(Operation *root) {
  auto plug = [](Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (operand.get())
        continue;
      OpBuilder builder(op);
      operand.set(UnrealizedConversionCastOp::create(builder, op->getLoc(), builder.getNoneType(),
                                                     ValueRange())
                      .getResult(0));
    }
    return WalkResult(success(!llvm::is_contained(op->getSuccessors(), nullptr)));
  };
  return !root->walk(plug).wasInterrupted();
}

void abandon(const void *allocation) {
  if (Watch *watch = Watch::find(allocation))
    watch->abandon(crashedWorker);
}

} // namespace

Transformation::Transformation(OpRef op, const char *worker, Reach reach, Input input,
                               DialectNeed need)
    : Boundary(Context::of(op)), target(std::move(op)), root(rootOf(target.get()), target.tree()),
      worker(worker), reach(reach),
      parked(target->hasTrait<OpTrait::IsIsolatedFromAbove>() ? changeable() : root) {
  if (input == Input::Valid)
    verifyOrThrow(target);
  // Then only Python edits, which checks each use that it would break.
  if (input == Input::Any && reach == Reach::Inside)
    pauseEdits();
  else
    checkNotUsedFromOutside(target);
  getContext().loadDialects(need);
}

Transformation *Transformation::innermost() { return executing; }

bool Transformation::hasPausedEdits(const Boundary &call) {
  return executing == &call && !executing->isEditing;
}

bool Transformation::execute(Mode mode, function_ref<LogicalResult()> body) {
  lock.emplace(target, reachable(), worker);
  tellOuterDrivers(/*starting=*/true);
  enclosing = std::exchange(executing, this);
  auto leave = llvm::scope_exit([&] { executing = enclosing; });
  bool result = attempt(mode, [&] { return succeeded(body()); });
  for (auto &[region, blocks] : std::exchange(hidden, {}))
    if (region.op.isAlive())
      region.get().takeBody(*blocks);
  lock.reset();
  if (crash())
    recover(*crash());
  tellOuterDrivers(/*starting=*/false);
  if (!result)
    makeReadable();
  throwPending();
  return result;
}

/// When this run was started by a pattern, that pattern's driver has ops on its worklist that MLIR
/// will now erase unannounced. To the driver they all leave, and the survivors come back.
void Transformation::tellOuterDrivers(bool starting) {
  Context &context = getContext();
  const OpRef &top = reachable();
  if (!TreeLock::hasListeners(context) || !top.isAlive())
    return;
  auto tell = [&](Operation *op) {
    if (op == top.get())
      return;
    TreeLock::notify(context, op, [&](RewriterBase::Listener &listener) {
      starting ? listener.notifyOperationErased(op) : listener.notifyOperationInserted(op, {});
    });
  };
  if (starting)
    top->walk<WalkOrder::PostOrder, ReverseIterator>(tell);
  else
    top->walk<WalkOrder::PreOrder>(tell);
}

bool Transformation::callBack(function_ref<void()> callback) {
  bool returned = Boundary::callBack([&] {
    auto check = llvm::scope_exit([&] { stranded = stranded || !target.isAlive(); });
    CallbackContext entered(getContext(), CallbackContext::Other::Keep);
    callback();
  });
  if (stranded)
    strand();
  return returned;
}

void Transformation::strand() {
  stranded = true;
  giveUp("its op is gone");
}

void Transformation::giveUp(const char *reason) { raiseFault({Fault::Kind::Crash, reason}); }

void Transformation::open(Operation *scope, RewriterBase::Listener *listener,
                          function_ref<void()> edit, Recorder *recorder) {
  OpRef watched(scope, target.tree());
  TreeLock::EditScope editScope(*lock, scope, listener, recorder);
  std::exception_ptr error;
  try {
    edit();
  } catch (const std::exception &) {
    error = std::current_exception();
  }
  stranded = !watched.isAlive();
  try {
    if (!stranded)
      editScope.checkNoCrossTreeUses();
  } catch (const Error &) {
    // Half-done work is what an exception leaves; the exception is the cause.
    if (!error)
      throw;
  }
  if (error)
    std::rethrow_exception(error);
}

void Transformation::editNatively(function_ref<void()> body) {
  Context &context = getContext();
  Boundary call(context);
  context.expectNativeEdit();
  auto forget = llvm::scope_exit([&] { context.noteNativeEdit(); });
  call.finish(call.run(body), "Unable to edit the IR");
}

void Transformation::hideInside(Operation *op) {
  resumeEdits();
  for (Region &region : op->getRegions()) {
    hidden.emplace_back(RegionRef{OpRef(op, target.tree()), region.getRegionNumber()},
                        std::make_unique<Region>());
    hidden.back().second->takeBody(region);
  }
}

Transformation *Transformation::around(Operation *op) {
  Transformation *run = executing;
  while (run && !(run->lock && run->target.isAlive() && run->changeable()->isProperAncestor(op)))
    run = run->enclosing;
  return run;
}

void Transformation::makeReadable(Operation *part) {
  if (!root.isAlive())
    return;
  Operation *top = changeable().isAlive() ? changeable().get() : root.get();
  if (Boundary(getContext()).run([&] { return plugNullOperands(part ? part : top); }))
    return;
  abandonTree();
  fail(llvm::formatv("{0} erased IR that was still in use; the IR is lost", worker));
}

/// Keeps the IR if the fault has left it whole.
void Transformation::recover(const std::string &fault) {
  bool whole = false;
  auto abandonUnlessWhole = llvm::scope_exit([&] {
    if (!whole)
      abandonTree();
  });
  if (root.isAlive()) {
    Operation *top = root.get();
    whole = Boundary(getContext()).run([&] {
      return succeeded(verify(top)) && !findOutsideUserOfRegions(top) && !findUserOfOtherTree(top);
    });
  }
  if (whole)
    tellOuterDrivers(/*starting=*/false);

  throwPending();
  explainCrash();
  StringRef outcome = whole ? "the IR is valid, but may be partly transformed" : "the IR is lost";
  if (stranded)
    fail(llvm::formatv("The op that {0} was working on was erased; {1}", worker, outcome));
  fail(llvm::formatv("MLIR crashed in {0} ({1}); {2}", culprit ? culprit() : worker, fault,
                     outcome));
}

/// Leaks the IR, since destroying it could crash again, and makes its handles raise.
void Transformation::abandonTree() {
  if (root.isAlive()) {
    Operation *top = root.get();
    root.tree().owned = false;
    std::ignore = catchFault([&] {
      top->walk<WalkOrder::PreOrder>([](Operation *op) {
        abandon(allocationOf(op));
        for (Region &region : op->getRegions())
          for (Block &block : region) {
            abandon(allocationOf(&block));
            for (BlockArgument argument : block.getArguments())
              abandon(allocationOf(argument));
          }
      });
    });
  }
  target.getWatch().abandon(crashedWorker);
}

} // namespace keel
