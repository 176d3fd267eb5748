// Dense elements attributes as Python numbers, buffers and NumPy arrays.

#pragma once

#include "builtin/Concrete.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace keel {

using PyDenseElementsAttr = Concrete<mlir::DenseElementsAttr, "DenseElementsAttr">;

/// An int, float, complex or str, or a pair of ints. `position` is in range, in row-major order.
nb::object denseElementAt(mlir::DenseElementsAttr attribute, size_t position);

/// The slots bf_getbuffer and bf_releasebuffer. The memory belongs to the context.
int getDenseBuffer(PyObject *self, Py_buffer *view, int flags);
void releaseDenseBuffer(PyObject *self, Py_buffer *view);

/// NumPy's `__array__`, which also serves the element types that a buffer cannot describe.
nb::object denseToArray(mlir::DenseElementsAttr attribute, nb::handle dtype,
                        std::optional<bool> copy);

} // namespace keel
