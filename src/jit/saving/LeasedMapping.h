// A file in memory without a copy, which would take longer than all else that loading does.
//
// A plain mapping changes with its file, and kills the process if that is cut short. Under a lease,
// Linux holds up whoever opens the file for writing, and tells a thread of ours first. That puts a
// copy in the mapping's place, and then lets the writer go on.

#pragma once

#include "llvm/Support/MemoryBuffer.h"

namespace keel::jit {

/// Null if there is no lease to be had: the file is another user's or open for writing, or its file
/// system has none.
std::unique_ptr<llvm::MemoryBuffer> mapUnderLease(const std::string &path);

} // namespace keel::jit
