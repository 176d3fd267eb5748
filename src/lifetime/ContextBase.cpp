#include "lifetime/ContextBase.h"

#include "lifetime/UseCursor.h"
#include "platform/Interrupt.h"

namespace keel {

void ContextBase::expectNativeEdit() { UseCursor::copyAll(*this); }

void ContextMutex::lock() {
  mutex.lock();
  held = true;
  holder = std::this_thread::get_id();
}

void ContextMutex::unlock() {
  held = false;
  mutex.unlock();
}

bool ContextMutex::awaitHolder(bool interruptible) const {
  while (held && !orphaned) {
    if (holder == std::this_thread::get_id()) {
      if (!onHolderWaits)
        return true;
      std::exchange(onHolderWaits, nullptr)();
      continue;
    }
    // The holder is a daemon thread, which will never get the GIL again.
    if (!Py_IsInitialized())
      return false;
    {
      nb::gil_scoped_release released;
      if (mutex.try_lock_for(signalCheckInterval))
        mutex.unlock();
    }
    if (interruptible && PyErr_CheckSignals() < 0)
      return false;
  }
  return !orphaned;
}

void ContextMutex::awaitOrThrow() const {
  if (awaitHolder(/*interruptible=*/true))
    return;
  if (PyErr_Occurred())
    throw nb::python_error();
  throwRuntimeError("the context cannot be used any more: another thread was working in it at "
                    "the time of the {0}",
                    orphaned ? "fork" : "interpreter's exit");
}

} // namespace keel
