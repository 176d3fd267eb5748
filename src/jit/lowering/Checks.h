// Run-time checks, compiled into the code as calls to `abi::require`.
//
// What a rewrite would take for granted is checked on the user's own ops, before any rewrite.
// Loads, stores and divisions are checked once everything is on buffers, which also covers what
// TOSA's lowering and a user's schedule have made. The default schedule comes after that: it keeps
// to the elements of its ops' operands, and needs no checks.

#pragma once

#include "jit/runtime/Abi.h"

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

using Checks = std::vector<Check>;

/// Sizes that must agree, slices and reshapes that must fit their source, and steps of loops.
void checkShapes(mlir::ModuleOp module, Checks &checks);

/// Views that are free to leave the memory of their source, or count on its layout.
void checkViews(mlir::ModuleOp module, Checks &checks);

/// Elements of tensors and vectors, whose access a rewrite may fold away.
void checkValueAccesses(mlir::ModuleOp module, Checks &checks);

/// Every access to a buffer and the size of every allocation.
void checkMemoryAccesses(mlir::ModuleOp module, Checks &checks);

/// Integer divisions and the counters of loops. Also takes over every `cf.assert`.
void checkArithmetic(mlir::ModuleOp module, Checks &checks);

/// Has each linalg op and copy on memrefs read a copy of an input that overlaps its output, as
/// NumPy does, and checks that its outputs are apart. An output that overlaps itself is written in
/// the order of the op's loops.
void separateOperands(mlir::ModuleOp module, Checks &checks);

/// Drops the checks that are known to pass, and gives a loop a version without those that a test
/// before it can settle.
void hoistChecks(mlir::ModuleOp module);

} // namespace keel::jit
