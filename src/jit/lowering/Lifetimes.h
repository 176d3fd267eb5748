// Where buffers live, and when they are freed. Whatever is left when a call ends, the Call frees.

#pragma once

#include "jit/lowering/Checks.h"

namespace keel::jit {

/// Gives each small `memref.alloca` one slot in its function's frame, and puts the others on the
/// heap.
void placeAllocas(mlir::ModuleOp module);

/// Lets the small buffers of tensors lie wherever malloc() puts them. Aligning one to a cache line
/// takes longer than filling it.
void relaxAlignments(mlir::ModuleOp module);

/// Whether a call can give its caller a memref. It may be a view of an argument, of which MLIR's
/// ownership analysis would return a copy. Ask before tensors become memrefs.
bool passesBuffersBack(mlir::ModuleOp module);

/// Whether there are buffers that only MLIR's ownership analysis can free in time, and it can: it
/// takes neither a module that frees buffers itself nor a function that returns a view. It is slow,
/// and frees nothing before the end of a block.
bool needsOwnershipAnalysis(mlir::ModuleOp module);

/// For the other modules. Checks the uses of each buffer that may be freed too soon, and frees
/// after their last use those that nothing else does and that stay in their block.
void manageBuffers(mlir::ModuleOp module, Checks &checks);

/// Moves the slots that lowering to the LLVM dialect has made out of loops, where they would pile
/// up.
void hoistScratchSlots(mlir::ModuleOp module);

} // namespace keel::jit
