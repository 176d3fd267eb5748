// Methods that are cheap to bind.
//
// A `with` statement binds two methods, and CPython's own bound methods each take a trip to the
// allocator. These come from a free list.

#pragma once

#include "python/Class.h"

namespace keel {

using FastFunction = PyObject *(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords);

/// Adds a method, whose type tools/stubs/overlay.pyi must declare. `function` needs a slotBarrier.
/// Read from the class, it is an ordinary method.
void addQuickMethod(Class cls, const char *name, FastFunction *function);

} // namespace keel
