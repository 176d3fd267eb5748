// The lists that MLIR keeps linked: the ops of a block and the blocks of a region.

#pragma once

#include "ir/Handles.h"

namespace keel {

// The tp_iter of Block and of Region.
PyObject *iterateOps(PyObject *block);
PyObject *iterateBlocks(PyObject *region);

/// Makes a block in `region` before `before`, or else at its end. `locations` is a Python iterable
/// or None. `before` is asked only once that has been read.
BlockRef createBlockFrom(Context &context, llvm::ArrayRef<PyObject *> types, nb::handle locations,
                         llvm::function_ref<RegionRef()> region,
                         llvm::function_ref<mlir::Block *()> before);

/// The `arg_locs` among the keyword arguments of a vectorcall, which may have no other.
nb::handle readArgumentLocations(PyObject *const *values, PyObject *keywords);

} // namespace keel
