// Names that are valid in C and C++, whatever else a program includes.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace keel::jit {

/// Why a function cannot be called `name`, as the end of a sentence; or empty.
llvm::StringRef problemOfFunctionName(llvm::StringRef name);

// Valid names that are as much like `wanted` as can be.

std::string functionNameLike(llvm::StringRef wanted);
std::string parameterNameLike(llvm::StringRef wanted);

} // namespace keel::jit
