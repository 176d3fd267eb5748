#pragma once

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace keel::jit {

/// LLVM's -O2. The schedule's vector kernels have been optimised as they were written, and a
/// network has a hundred of them, so they get only the few passes that they count on.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace keel::jit
