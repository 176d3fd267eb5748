// Files of export/runtime, which cmake/ExportRuntime.cmake puts into the library.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace keel::jit {

/// All of its C files, as one module.
llvm::StringRef runtimeBitcode();
/// The text of Status.h, which every exported header repeats.
llvm::StringRef statusDeclarations();

} // namespace keel::jit
