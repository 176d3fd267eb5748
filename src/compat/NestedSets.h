// MLIR finds the end of a dialect's type or attribute by counting brackets, and takes the `>=` of
// an integer set inside it for one.

#pragma once

#include "mlir/IR/DialectImplementation.h"

namespace keel {

/// Puts a comment that holds a `<` before each such `>=` that `printer` has written. The count sees
/// it and the lexer does not, so any MLIR reads the text back.
void balanceNestedSets(mlir::DialectAsmPrinter &printer);

} // namespace keel
