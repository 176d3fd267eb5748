#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace keel::jit {

/// Sends each call of a function named `abi::sharedKernel`... through `abi::parallel`. Comes before
/// optimisation, which would change the arguments.
void shareKernels(llvm::Module &module);

} // namespace keel::jit
