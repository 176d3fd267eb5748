// Inlining of calls and regions, and the folding of one op. MLIR works on a copy where it can, and
// the result comes in through src/lifetime, so these are safe inside patterns and conversions.

#pragma once

#include "ir/Cloning.h"

namespace keel {

/// The op that the valid `call` calls, or null.
mlir::Operation *findCallee(const OpRef &call);

/// Replaces `call` with a copy of its callee's body, and returns what stands for its results.
llvm::SmallVector<ValueRef> inlineCall(const OpRef &call);

void bindInlining();
void bindFolding();

} // namespace keel
