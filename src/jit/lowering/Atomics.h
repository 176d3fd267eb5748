#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace keel::jit {

/// The processor has atomic instructions only for some operations on whole words. Rewrites every
/// other atomic update as a compare-and-swap of the word that holds the element.
void updateWholeWords(mlir::ModuleOp module);

} // namespace keel::jit
