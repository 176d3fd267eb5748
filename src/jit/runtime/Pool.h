// The threads that compiled code runs on. They are LLVM's, and sleep when they have no work.

#pragma once

#include "llvm/Support/ThreadPool.h"

namespace keel::jit {

inline constexpr unsigned maxThreads = 1024;

/// How many cores the process may use.
unsigned availableCores();

/// The pool of `size` threads that all calls share. Null if the system will not start that many.
llvm::ThreadPoolInterface *sharedPool(unsigned size);

} // namespace keel::jit
