// What the transform dialect's ops take for granted about their sizes and their payload.

#pragma once

#include "mlir/IR/OperationSupport.h"

namespace keel {

/// If there are rules for `name`, has such ops fail silenceably rather than break them.
void checkBeforeApplying(mlir::RegisteredOperationName name);

} // namespace keel
