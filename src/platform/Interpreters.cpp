#include "platform/Interpreters.h"

#include <utility>

namespace keel {
namespace {

using Execute = int(PyObject *);
Execute *execute = nullptr;

bool checkMainInterpreter() {
  bool isMain = PyInterpreterState_Get() == PyInterpreterState_Main();
  if (!isMain)
    PyErr_SetString(PyExc_ImportError, "mlir cannot be imported in a sub-interpreter");
  return isMain;
}

int executeOnce(PyObject *module) {
  static bool hasRun = false;
  if (!checkMainInterpreter())
    return -1;
  if (!std::exchange(hasRun, true))
    return execute(module);
  PyErr_SetString(PyExc_ImportError, "mlir cannot be loaded more than once in a process");
  return -1;
}

} // namespace

PyObject *loadOnlyOnce(PyObject *(*define)()) {
  // From Python 3.13 on this runs in the main interpreter, whichever one imports.
  PyObject *definition = checkMainInterpreter() ? define() : nullptr;
  if (!definition || execute)
    return definition;
  for (auto *slot = reinterpret_cast<PyModuleDef *>(definition)->m_slots; slot->slot; ++slot)
    if (slot->slot == Py_mod_exec)
      execute = reinterpret_cast<Execute *>(
          std::exchange(slot->value, reinterpret_cast<void *>(executeOnce)));
  return definition;
}

} // namespace keel
