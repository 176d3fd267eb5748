// Sizes beyond which MLIR 22 runs until memory is gone.

#pragma once

#include <cstdint>

namespace keel {

/// Of a loop's body in unrolling it, and of the lanes of a vector.
constexpr int64_t maxCopies = 1 << 20;

} // namespace keel
