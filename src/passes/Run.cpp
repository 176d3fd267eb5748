#include "passes/Run.h"

#include "context/Verify.h"
#include "lifetime/OutsideUses.h"
#include "passes/GuardedPool.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <cstdlib>

using namespace mlir;

namespace keel {
namespace {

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

Run::Run(OpRef op, const char *worker, Reach reach)
    : target(std::move(op)), root(rootOf(target.get()), target.tree()), parked(root),
      context(Context::of(target)), worker(worker), reach(reach), diagnostics(context) {
  checkTransformable(target);
  context.loadAllDialects();
}

bool Run::execute(Mode mode, function_ref<LogicalResult()> body) {
  lock.emplace(target, worker);
  tellOuterDrivers(/*starting=*/true);
  bool result = false;
  std::optional<std::string> fault = runNative(mode, [&] { result = succeeded(body()); });
  lock.reset();
  if (fault)
    recover(*fault);
  tellOuterDrivers(/*starting=*/false);
  if (!result || raised)
    makeReadable();
  if (raised) {
    diagnostics.finish();
    std::rethrow_exception(raised);
  }
  return result;
}

/// Returns the reason if `body`, or a task of it, crashed.
std::optional<std::string> Run::runNative(Mode mode, function_ref<void()> body) {
  std::optional<GuardedPool> pool;
  if (mode == Mode::Parallel && context.isMultithreaded())
    pool.emplace(context.threadPool());
  if (mode != Mode::KeepGil)
    hold.emplace(context);
  std::optional<std::string> fault;
  {
    std::optional<Context::Threads> threads;
    if (pool) {
      threads.emplace(context);
      context.get()->setThreadPool(*pool);
    }
    if (!runGuarded(body))
      fault = lastFault();
  }
  hold.reset();
  return pool && pool->fault() ? pool->fault() : fault;
}

/// When this run was started by a pattern, that pattern's driver has ops on its worklist that MLIR
/// will now erase unannounced. To the driver they all leave, and the survivors come back.
void Run::tellOuterDrivers(bool starting) {
  const OpRef &top = reach == Reach::Tree ? root : target;
  if (context.treeLocks.size() == (starting ? 1 : 0) || !top.isAlive())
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

void Run::finish(bool succeeded, const Twine &failure) {
  if (!succeeded)
    diagnostics.fail(failure);
  diagnostics.finish();
}

bool Run::callBack(function_ref<void()> callback) {
  if (raised)
    return false;
  {
    Unguarded unguarded;
    std::optional<ContextLock::Pause> pause;
    if (hold)
      pause.emplace(*hold);
    context.noteLayoutEdit();
    try {
      callback();
    } catch (const std::exception &) {
      raised = std::current_exception();
    }
    context.await();
    stranded |= !target.isAlive();
  }
  // MLIR would go on with an op that is gone. The guard around it is the only other way out.
  if (stranded)
    std::abort();
  return !raised;
}

nb::object invoke(nb::handle function, ArrayRef<nb::handle> arguments) {
  auto pointers = llvm::map_to_vector<4>(arguments, [](nb::handle each) { return each.ptr(); });
  return stealOrThrow(
      PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr));
}

void Run::open(Operation *scope, RewriterBase::Listener *listener, function_ref<void()> edit) {
  OpRef watched(scope, target.tree());
  TreeLock::EditScope editScope(*lock, scope, listener);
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

void Run::makeReadable() {
  if (!root.isAlive())
    return;
  Operation *top = reach == Reach::Inside && target.isAlive() ? target.get() : root.get();
  bool readable = false;
  if (runGuarded([&] { readable = plugNullOperands(top); }) && readable)
    return;
  abandonTree();
  diagnostics.fail(llvm::formatv("{0} erased IR that was still in use; the IR is lost", worker));
}

/// Keeps the IR if the crash has left it whole.
void Run::recover(StringRef fault) {
  // A diagnostic handler that MLIR had on its stack is still registered, so go ahead of it.
  routeDiagnostics(context);
  bool whole = false;
  if (root.isAlive()) {
    DiagnosticCapture ignored(context);
    Operation *top = root.get();
    whole = runGuarded([&] {
              whole = succeeded(verify(top)) && !findOutsideUserOfRegions(top) &&
                      !findUserOfOtherTree(top);
            }) &&
            whole;
  }
  if (whole)
    tellOuterDrivers(/*starting=*/false);
  else
    abandonTree();

  if (raised)
    std::rethrow_exception(raised);
  StringRef outcome = whole ? "the IR is valid, but may be partly transformed" : "the IR is lost";
  if (stranded)
    diagnostics.fail(
        llvm::formatv("The op that {0} was working on was erased; {1}", worker, outcome));
  diagnostics.fail(llvm::formatv("MLIR crashed in {0} ({1}); {2}", culprit ? culprit() : worker,
                                 fault, outcome));
}

/// Leaks the IR, since destroying it could crash again, and makes its handles raise.
void Run::abandonTree() {
  if (root.isAlive()) {
    Operation *top = root.get();
    root.tree().owned = false;
    std::ignore = runGuarded([&] {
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
