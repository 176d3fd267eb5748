// Python names for ODS names. They agree with mlir-tblgen's, which programs use as keywords.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace keel::pygen {

/// An identifier that is no keyword.
std::string pythonName(llvm::StringRef name);

/// An identifier that also leaves OpView's own members and the constructor's `loc` and `ip` free.
std::string memberName(llvm::StringRef name);

/// An identifier that leaves the members of a type's or attribute's class free, and those of `get`.
std::string parameterName(llvm::StringRef name);

} // namespace keel::pygen
