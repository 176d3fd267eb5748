// The linker sends this library's calls of the allocator, MLIR's among them, through Allocator.cpp.
//
// A failed allocation throws std::bad_alloc, also where LLVM would abort. So does a failed malloc()
// of under a megabyte, since MLIR does not check those.

#pragma once

#include <cstdint>

namespace keel {

/// Whether a thread that is inside the function that starts at `address` may hold a lock of the
/// allocator. Safe in a signal handler.
bool isAllocator(uintptr_t address);

} // namespace keel
