// Compiled code is not MLIR. It needs no context and no crash guard, so it runs outside a Boundary.

#pragma once

#include "platform/Interrupt.h"

#include <Python.h>

namespace keel::jit {

/// Lets go of the GIL for as long as it lives.
class WithoutGil {
public:
  WithoutGil() : thread(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil &) = delete;
  ~WithoutGil() { PyEval_RestoreThread(thread); }

  /// Runs Python's signal handlers now and then. If true, one of them has set the Python error.
  bool isInterrupted() {
    if (!signalCheck.hasPassed())
      return false;
    PyEval_RestoreThread(thread);
    bool raised = PyErr_CheckSignals() < 0;
    thread = PyEval_SaveThread();
    return raised;
  }

private:
  PyThreadState *thread;
  Interval signalCheck{signalCheckInterval};
};

} // namespace keel::jit
