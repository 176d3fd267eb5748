// All that is kept of a compiled module, and all that a saved file holds.

#pragma once

#include "jit/lowering/Lowering.h"
#include "jit/runtime/Code.h"

namespace keel::jit {

/// What any release, on any processor, can compile again.
struct Source {
  /// Bytecode. That of the default schedule is empty.
  std::unique_ptr<llvm::MemoryBuffer> module, schedule;
  bool isProfiled = false;
  /// Whether compiling involves dialects or passes that a new context may lack.
  bool needsExtensions = false;
};

struct Program {
  Source source;
  std::vector<Signature> signatures;
  TimedOps timedOps;
  /// Empty unless the source needs extensions. Otherwise they can be made again.
  Stages stages;
  /// Read from a file of another build or processor, it has nothing but the supplied symbols.
  Code code;
};

} // namespace keel::jit
