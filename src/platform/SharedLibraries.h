// The files of shared libraries, before they are loaded.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace keel {

/// The path of a library that ships beside Keel's own.
std::string bundledLibrary(llvm::StringRef name);

/// Why dlopen would hang or crash on the file, or empty. It reports all other faults itself.
llvm::StringRef hazardOfLoading(llvm::StringRef path);

} // namespace keel
