// The linker sends two functions of MLIR's StorageUniquer through Uniquer.cpp.

#pragma once

#include <cstdint>

namespace keel {

/// How often a mutable type or attribute, such as an identified struct, may have changed in any
/// context. The parser and passes do that too, and MLIR tells nobody.
uint64_t countStorageMutations();

} // namespace keel
