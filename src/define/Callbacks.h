// How a defined dialect calls Python. MLIR is reading IR meanwhile, so Python may not edit it.

#pragma once

#include "context/Boundary.h"

namespace keel::define {

/// As Boundary::callBack(), while no IR of the context can be edited. `worker` is as for a
/// TreeLock.
bool askPython(mlir::MLIRContext *context, const char *worker,
               llvm::function_ref<void(Context &)> ask);

/// The same about `op`, of whose tree alone that holds.
bool askPython(mlir::Operation *op, const char *worker,
               llvm::function_ref<void(const OpRef &)> ask);

/// Calls `body` while the tree of `op` cannot be edited. Needs the GIL.
void whileReading(const OpRef &op, const char *worker, llvm::function_ref<void()> body);

/// The result of a verifier, or of another function that must say yes or no.
bool asVerdict(nb::handle result, nb::handle function);

} // namespace keel::define
