// The small builtin types, attributes and locations that most programs make most of.
//
// One that is plain has a few dozen parts at most, so it nests well within the limit. It cannot
// change, and MLIR prints it without a dialect's help and with nothing to crash on.

#pragma once

#include "mlir/IR/Attributes.h"
#include "mlir/IR/Types.h"

namespace keel {

bool isPlain(mlir::Type type);
bool isPlain(mlir::Attribute attribute);

} // namespace keel
