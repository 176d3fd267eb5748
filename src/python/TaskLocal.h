// A Python context variable that is cheap to set.
//
// PyContextVar_Set copies a tree and makes a token, which costs more than the rest of a `with`
// block. So the variable holds a cell, which is changed in place while no other task can see it.

#pragma once

#include "python/Errors.h"

namespace keel {

/// Lives as long as the process.
class TaskLocal {
public:
  /// Call once, before the others.
  void create(const char *name);

  /// The running task's value, or null. Good until Python code runs.
  nb::handle get() {
    PyThreadState *thread = PyThreadState_Get();
    if (LLVM_UNLIKELY(thread->id != threadId || thread->context_ver != contextVersion))
      findCell(thread);
    return cell ? cell->value : nullptr;
  }
  void set(nb::object value);

private:
  struct Cell {
    PyObject *value;
    TaskLocal *owner;

    int traverse(visitproc visit, void *arg) const {
      Py_VISIT(value);
      return 0;
    }
  };

  static void deallocate(PyObject *self);
  void findCell(PyThreadState *thread);

  PyObject *variable = nullptr;
  /// The cell of the task that these identify, if it has one. Not owned.
  Cell *cell = nullptr;
  PyObject *cellObject = nullptr;
  uint64_t threadId = 0, contextVersion = 0;
};

} // namespace keel
