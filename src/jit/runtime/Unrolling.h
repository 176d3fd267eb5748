#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace keel::jit {

/// Unrolls the small loops that have kept one check, such as that of an index which they load. LLVM
/// would have without it, but takes the second exit for a likely one.
void unrollCheckedLoops(llvm::Module &module);

} // namespace keel::jit
