#pragma once

namespace keel {

/// Whether the system lets the process have `count` more threads, found by starting them. LLVM's
/// pools cannot recover from one that fails to start.
bool canStartThreads(unsigned count);

} // namespace keel
