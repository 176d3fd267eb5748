#include "context/Boundary.h"

#include "context/ThreadPool.h"
#include "context/Transformation.h"
#include "context/Workers.h"
#include "lifetime/TreeLock.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cstring>

using namespace mlir;

namespace keel {
namespace {

struct ThreadState {
  Boundary *innermost;
  /// The boundary whose run() this thread is in; null while it runs Python code.
  Boundary *running;
  bool isWorker;
};
thread_local ThreadState thisThread{};

/// Workers that stand still for a callback keep their threads, which new work would wait for.
unsigned pausedWorkers = 0;

/// With its uniquers locked, any thread can make types and attributes while MLIR works.
void lockUniquers(MLIRContext *context, bool lock) {
  for (StorageUniquer *uniquer :
       {&context->getTypeUniquer(), &context->getAttributeUniquer(), &context->getAffineUniquer()})
    uniquer->disableMultithreading(!lock);
}

/// For Python code that MLIR reaches with no call of ours there to raise from.
bool runUnraisable(function_ref<void()> code) {
  nb::gil_scoped_acquire gil;
  nb::error_scope earlier;
  Unguarded unguarded;
  if (slotBarrier("", [&] { return code(), 0; }) == 0)
    return true;
  PyErr_WriteUnraisable(nullptr);
  return false;
}

[[noreturn]] void throwFailedWrite(const std::string &reason) {
  // LLVM passes on only the text of the error.
  for (errno = 1; errno < EHWPOISON && reason != std::strerror(errno); ++errno) {
  }
  if (errno == EHWPOISON)
    errno = EIO;
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

} // namespace

/// Goes from Python into MLIR for as long as it lives.
class Boundary::Entry {
public:
  Entry(Boundary &call, Mode mode) : call(call), thread(thisThread) {
    if (call.context)
      call.context->mutex.await();
    if (!std::exchange(call.hasCheckedSignals, true) || mode != Mode::KeepGil)
      guardSignals(mode == Mode::KeepGil ? SignalCheck::Quick : SignalCheck::Thorough);
    if (call.context && mode == Mode::Parallel && call.context->isMultithreaded() && !pausedWorkers)
      call.workers = &workers.emplace(call, call.context->threadPool());
    if (call.context && mode != Mode::KeepGil) {
      oldOrphans = call.context->orphans.size();
      call.lockContext();
    }
    if (mode != Mode::KeepGil)
      call.released = PyEval_SaveThread();
    before = std::exchange(thread, {&call, &call, false});
  }
  Entry(const Entry &) = delete;

  ~Entry() {
    // A jump out of a crash may have skipped the end of an inner boundary.
    thread = before;
    if (call.released)
      PyEval_RestoreThread(std::exchange(call.released, nullptr));
    if (call.isLocked) {
      call.unlockContext();
      sweepOrphans(*call.context, oldOrphans);
    }
    call.workers = nullptr;
  }

  std::optional<Fault> workerFault() { return workers ? workers->finish() : std::nullopt; }

private:
  Boundary &call;
  ThreadState &thread, before{};
  std::optional<Workers> workers;
  size_t oldOrphans = 0;
};

/// Stops MLIR and lets Python have the context, in the middle of a run.
class Boundary::OpenContext {
public:
  explicit OpenContext(Boundary &call) : call(call), wasLocked(call.isLocked) {
    if (call.workers) {
      ++pausedWorkers;
      nb::gil_scoped_release released;
      call.workers->pause();
    }
    if (wasLocked)
      call.unlockContext();
    if (call.context && !Transformation::hasPausedEdits(call) &&
        TreeLock::mayBeEditing(*call.context))
      call.context->noteNativeEdit();
  }
  OpenContext(const OpenContext &) = delete;

  ~OpenContext() {
    if (call.context && call.context->mutex.tryAwait()) {
      if (TreeLock::mayBeEditing(*call.context))
        call.context->expectNativeEdit();
      if (wasLocked)
        call.lockContext();
    }
    if (call.workers) {
      --pausedWorkers;
      call.workers->resume();
    }
  }

private:
  Boundary &call;
  bool wasLocked;
};

Boundary::Boundary(Context &context) : context(&context) {
  context.mutex.await();
  olderHandlers = context.diagnosticHandlers().attached;
  outer = std::exchange(thisThread.innermost, this);
}

Boundary::Boundary() : context(nullptr), outer(std::exchange(thisThread.innermost, this)) {}

Boundary::~Boundary() { thisThread.innermost = outer; }

void Boundary::lockContext() {
  MLIRContext *raw = context->get();
  context->mutex.lock();
  isLocked = true;
  if (workers) {
    raw->disableMultithreading();
    raw->setThreadPool(*workers);
  }
  lockUniquers(raw, true);
}

void Boundary::unlockContext() {
  isLocked = false;
  context->mutex.unlock();
  MLIRContext *raw = context->get();
  if (workers)
    raw->disableMultithreading();
  lockUniquers(raw, raw->isMultithreadingEnabled());
}

bool Boundary::attempt(Mode mode, function_ref<bool()> body) {
  bool succeeded = false;
  isCrashExplained = false;
  // Inside another run, which already has the context and the GIL as it wants them.
  if (thisThread.running) {
    llvm::SaveAndRestore innermost(thisThread.innermost);
    fault = catchFault([&] { succeeded = body(); });
    return succeeded && !fault;
  }
  // Inside a callback of its own.
  if (isRunning) {
    Boundary inner(*context);
    inner.isCollecting = false;
    inner.hasCheckedSignals = hasCheckedSignals;
    succeeded = inner.attempt(mode, body);
    fault = std::move(inner.fault);
    raised = raised ? raised : inner.raised;
    return succeeded;
  }
  stopping = false;
  {
    llvm::SaveAndRestore running(isRunning, true);
    Entry entry(*this, mode);
    fault = catchFault([&] { succeeded = body(); });
    if (std::optional<Fault> first = entry.workerFault())
      fault = std::move(first);
  }
  // A diagnostic handler that MLIR had on its stack is still registered, so go ahead of it.
  if (fault && context && context->isOwned())
    routeDiagnostics(*context);
  return succeeded && !fault && !raised;
}

void Boundary::throwPendingSlow() {
  if (raised) {
    finish();
    std::rethrow_exception(std::exchange(raised, nullptr));
  }
  if (fault->kind == Fault::Kind::OutOfMemory)
    throw std::bad_alloc();
  if (fault->kind == Fault::Kind::FailedWrite)
    throwFailedWrite(fault->reason);
}

void Boundary::runTask(function_ref<void()> task) {
  llvm::SaveAndRestore joined(thisThread, {this, this, !workers->isCaller()});
  if (std::optional<Fault> crashed = catchFault(task)) {
    workers->noteFault(std::move(*crashed));
    stopping = true;
  }
}

void Boundary::runPython(function_ref<void()> code) {
  Unguarded unguarded;
  llvm::SaveAndRestore inPython(thisThread.running, static_cast<Boundary *>(nullptr));
  if (released)
    PyEval_RestoreThread(released);
  try {
    code();
  } catch (const std::exception &) {
    if (!raised)
      raised = std::current_exception();
    stopping = true;
  }
  if (released)
    PyEval_SaveThread();
}

void Boundary::callBackHere(function_ref<void()> callback) {
  runPython([&] {
    OpenContext open(*this);
    callback();
  });
}

void Boundary::cleanUp(function_ref<void()> callback) {
  const ThreadState &thread = thisThread;
  if (!thread.running)
    runUnraisable(callback);
  else if (thread.isWorker)
    thread.running->workers->askCaller(callback);
  else
    thread.running->callBackHere(callback);
}

bool Boundary::callBack(function_ref<void()> callback) {
  Boundary *call = thisThread.running;
  if (!call)
    return runUnraisable(callback);
  bool returned = false;
  auto unlessStopping = [&] {
    if (call->isStopping())
      return;
    callback();
    returned = true;
  };
  if (!call->isStopping())
    cleanUp(unlessStopping);
  return returned;
}

/// Threads that wait for the run must not get in between, so the context opens only if a handler
/// goes on to use it.
void Boundary::checkSignals() {
  runPython([&] {
    std::optional<OpenContext> open;
    auto openContext = [&] { open.emplace(*this); };
    bool lockedForThis = context && !isLocked;
    if (lockedForThis)
      lockContext();
    auto restore = llvm::scope_exit([&] {
      if (context)
        context->mutex.onHolderWaits = nullptr;
      open.reset();
      if (lockedForThis && isLocked)
        unlockContext();
    });
    if (!released)
      nb::gil_scoped_release otherThreadsTurn;
    if (context)
      context->mutex.onHolderWaits = openContext;
    if (PyErr_CheckSignals() < 0)
      throw nb::python_error();
  });
}

bool Boundary::shouldStop() {
  const ThreadState &thread = thisThread;
  Boundary *call = thread.running;
  if (!call)
    return false;
  if (!thread.isWorker && !call->isStopping() && call->signalCheck.hasPassed())
    call->checkSignals();
  return call->isStopping();
}

void Boundary::routeDiagnostics(Context &context) {
  context.get()->getDiagEngine().registerHandler(
      [&](Diagnostic &diagnostic) { receive(context, diagnostic); });
}

Boundary *Boundary::collecting(const Context &context, Boundary *from) {
  while (from && !(from->context == &context && from->isCollecting))
    from = from->outer;
  return from;
}

void Boundary::receive(Context &context, const Diagnostic &diagnostic) {
  Boundary *call = collecting(context, thisThread.innermost);
  if (!call)
    runUnraisable([&] { context.diagnosticHandlers().deliver(DiagnosticRecord(diagnostic)); });
  // Work that has been told to stop takes that for a failure, and the exception says it better.
  else if (!call->isRunning || !call->isStopping() ||
           diagnostic.getSeverity() != DiagnosticSeverity::Error)
    call->diagnostics.emplace_back(diagnostic);
}

InFlightDiagnostic Boundary::emitError(LocationAttr location) {
  isCrashExplained = true;
  return mlir::emitError(location ? location : UnknownLoc::get(context->get()));
}

bool Boundary::hasErrors() const {
  return llvm::any_of(diagnostics, std::mem_fn(&DiagnosticRecord::isError));
}

/// An error stops at the boundary of a pass whose callback caused it, before it gets to handlers
/// older than that.
void Boundary::passOn() {
  // What the handlers themselves emit is not this call's.
  llvm::SaveAndRestore passing(isCollecting, false);
  DiagnosticHandlers &handlers = context->diagnosticHandlers();
  Boundary *around = handlers.takeErrors ? nullptr : collecting(*context, outer);
  for (DiagnosticRecord &record : std::exchange(diagnostics, {})) {
    if (!around || !record.isError())
      handlers.deliver(record);
    else if (!handlers.offer(record, around->olderHandlers))
      around->diagnostics.push_back(std::move(record));
  }
}

std::vector<DiagnosticRecord> Boundary::takeErrors() {
  std::vector<DiagnosticRecord> errors;
  llvm::copy_if(diagnostics, std::back_inserter(errors), std::mem_fn(&DiagnosticRecord::isError));
  llvm::erase_if(diagnostics, std::mem_fn(&DiagnosticRecord::isError));
  return errors;
}

void Boundary::fail(const Twine &failure) {
  if (!context)
    failAs(PyExc_RuntimeError, failure);
  if (fault && !isCrashExplained)
    emitError() << "MLIR crashed on this input (" << fault->reason << ")";
  nb::list infos;
  if (!context->diagnosticHandlers().takeErrors)
    for (const DiagnosticRecord &error : takeErrors())
      infos.append(DiagnosticObject<true>::wrap(error));
  finish();
  nb::object cls = nb::module_::import_("mlir._mlir_libs._errors").attr("MLIRError");
  PyErr_SetObject(cls.ptr(), cls(StringRef(failure.str()), infos).ptr());
  throw nb::python_error();
}

void Boundary::failAs(PyObject *type, const Twine &failure) {
  std::string message = failure.str();
  llvm::raw_string_ostream stream(message);
  for (const DiagnosticRecord &error : takeErrors())
    stream << "\n" << error.location << ": " << error.message;
  if (fault && !isCrashExplained)
    stream << "\nMLIR crashed on this input (" << fault->reason << ")";
  finish();
  throw Error(type, message);
}

nb::object invoke(nb::handle function, ArrayRef<nb::handle> arguments) {
  auto pointers = llvm::map_to_vector<4>(arguments, [](nb::handle each) { return each.ptr(); });
  return stealOrThrow(
      PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr));
}

} // namespace keel
