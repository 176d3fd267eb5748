// Takes from LLVM IR the licences that could turn an odd value into a crash.

#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace keel::jit {

/// Turns checks into branches, and makes each value that MLIR leaves unspecified some fixed one.
/// LLVM may otherwise take one value for a check and another for the access behind it. Comes before
/// optimisation.
void harden(llvm::Module &module);

} // namespace keel::jit
