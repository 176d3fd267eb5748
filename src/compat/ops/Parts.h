// Reads ops that have not been verified, without their dialects' headers.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// Whether `name` is among `names`, which spaces separate. A final `*` stands for any ending.
bool isListed(llvm::StringRef name, llvm::StringRef names);

/// The operands of the `index`-th group in the op's definition. Without segments, that group must
/// be the last and the others single. Nothing if the segments are wrong, which MLIR reports.
std::optional<mlir::OperandRange> operandGroup(mlir::Operation *op, unsigned index);

/// The size of that group, or zero.
size_t countOf(mlir::Operation *op, unsigned group);

/// The length of the array attribute `name`, which is zero if it is absent.
size_t lengthOf(mlir::Operation *op, llvm::StringRef name);

/// The integers in the attribute `name`, which may be one integer or any kind of array.
llvm::SmallVector<int64_t> integersOf(mlir::Operation *op, llvm::StringRef name);

} // namespace keel
