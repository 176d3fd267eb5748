// For changes to MLIR's process-wide tables, which it reads without a lock.

#pragma once

#include "python/Errors.h"

#include <vector>

namespace keel {

/// Every live ir.Context.
std::vector<nb::object> allContexts();

/// Returns once no thread is running MLIR in any context. None can start before this one next runs
/// Python code. Throws on Ctrl-C.
void awaitAllContexts();

} // namespace keel
