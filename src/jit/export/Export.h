// A function as an object file and a C header, for programs without Python.

#pragma once

#include "jit/export/Interface.h"
#include "jit/lowering/Lowering.h"

#include "llvm/Support/Error.h"

namespace keel::jit {

struct Exported {
  std::string object, header;
};

/// Whether `cpu` is "native", or one that LLVM knows for this machine's architecture.
bool isKnownCpu(llvm::StringRef cpu);
/// What to schedule for, so that the code needs nothing that the known `cpu` lacks.
Target scheduleTargetOf(llvm::StringRef cpu);

/// Exports the function `function` of `lowered` as `name`. The program is to define the symbols in
/// `supplied`. Runs inside a Boundary.
llvm::Expected<Exported> exportFunction(Lowered lowered, size_t function, llvm::StringRef name,
                                        llvm::StringRef cpu, llvm::ArrayRef<std::string> supplied);

} // namespace keel::jit
