// Inlining of calls and regions. MLIR works on a copy, and the result comes in through
// src/lifetime, so it is safe inside patterns and conversions.

#pragma once

#include "ir/Cloning.h"

namespace keel {

/// The op that the valid `call` calls, or null.
mlir::Operation *findCallee(const OpRef &call);

/// Replaces `call` with a copy of its callee's body, and returns what stands for its results.
llvm::SmallVector<ValueRef> inlineCall(const OpRef &call);

} // namespace keel
