// Keel's classes and registries belong to the process, so the module can serve only one
// interpreter.

#pragma once

#include <Python.h>

namespace keel {

/// Calls a module's `PyInit_` function. The module that it defines raises ImportError, before any
/// of its code runs, in a sub-interpreter or when it is loaded a second time.
PyObject *loadOnlyOnce(PyObject *(*define)());

} // namespace keel
