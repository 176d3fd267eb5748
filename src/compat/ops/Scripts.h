// What the transform interpreter takes for granted about a script, and no verifier checks.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// The first op directly inside `sequence` that is neither a transform nor a terminator, or null.
mlir::Operation *findNonTransform(mlir::Operation *sequence);

/// What the script that starts at `entry`, with all that it calls, needs and lacks, or nothing.
std::string findLackInScript(mlir::Operation *entry);

} // namespace keel
