// The checks that rules for verifiers are made of.
//
// A `list` is an array attribute, and a `group` a number for operandGroup().

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

/// Emits an error if it fails. It runs before all of the op's own checks, so it can count on
/// nothing.
using OpCheck = std::function<mlir::LogicalResult(mlir::Operation *)>;

/// Says that the op needs `what`, unless `isMet`.
OpCheck needs(const char *what, bool (*isMet)(mlir::Operation *));

OpCheck notNegative(const char *attribute);
OpCheck holdsMaps(const char *list);

// `list` is at least as long as something else.
OpCheck entryForEach(unsigned group, const char *list);
OpCheck entryForEach(const char *leader, const char *list);
OpCheck entryForEachIfGiven(unsigned group, const std::vector<const char *> &lists);
OpCheck entryForEachSuccessor(unsigned first, const char *list);

OpCheck operandForEach(const char *list, unsigned group);
OpCheck operandForEachDynamic(const char *list, unsigned group);

/// `list` holds the sizes of the pieces of `group`.
OpCheck splitBy(unsigned group, const char *list);
/// No operand in `groups` is a block argument.
OpCheck madeByOps(const std::vector<unsigned> &groups);

} // namespace keel
