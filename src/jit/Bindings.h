// The native halves of mlir.execution_engine and mlir.jit.

#pragma once

#include "python/Errors.h"

#include "llvm/Support/Error.h"

namespace keel {

void bindExecutionEngine(nb::module_ &root);
void bindJit(nb::module_ &root);

/// Throws `error`, if it is one, as an exception of `type`.
inline void throwIfError(llvm::Error error, PyObject *type = PyExc_RuntimeError) {
  if (!error)
    return;
  throw Error(type, llvm::toString(std::move(error)));
}

} // namespace keel
