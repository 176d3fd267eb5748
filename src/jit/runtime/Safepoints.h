// The places where compiled code looks at its stack and asks whether to stop.

#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace keel::jit {

/// Makes long loops and functions call `abi::poll` now and then, and makes calls and growing frames
/// respect the call's Limits. Comes after optimisation, which these would hinder.
void insertSafepoints(llvm::Module &module);

} // namespace keel::jit
