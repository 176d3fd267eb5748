// What stored machine code depends on.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace keel::jit {

/// Names this very build of Keel, and the processor with each of its features.
llvm::StringRef identityOfThisProcess();

} // namespace keel::jit
