// What the schedule knows of the processor.

#pragma once

#include "mlir/IR/Types.h"

namespace keel::jit {

struct Target {
  int64_t vectorBits, numVectorRegisters;
  /// How much of the second-level cache a packed block may take.
  int64_t blockBytes;
  /// The intrinsic that multiplies a register of i16 by another and adds neighbours, or empty.
  llvm::StringRef pairwiseProduct;

  static const Target &host();
  /// A processor of the host's architecture.
  static Target with(llvm::function_ref<bool(llvm::StringRef feature)> has);

  /// How many `element`s fit one register.
  int64_t lanesOf(mlir::Type element) const;
};

} // namespace keel::jit
