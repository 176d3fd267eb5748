// Interval arithmetic over the counters of a loop nest, done by the compiled code before the nest.

#pragma once

#include "jit/lowering/Checker.h"

namespace keel::jit {

class Ranges {
public:
  /// Inserts its arithmetic before `loop`.
  explicit Ranges(mlir::Operation *loop) : loop(loop), before(loop) {}

  /// A value that is true only if `condition` is on every turn, or null if none can be made.
  mlir::Value prove(mlir::Value condition);

private:
  /// The bounds are wide, inclusive and signed. They hold if `exact`: nothing has wrapped around.
  struct Range {
    mlir::Value low, high, exact;
  };
  using MaybeRange = std::optional<Range>;

  bool isInvariant(mlir::Value value) const;
  mlir::Value proveComparison(Predicate predicate, Range left, Range right);
  MaybeRange rangeOf(mlir::Value value);
  MaybeRange rangeOfCounter(mlir::BlockArgument counter);
  MaybeRange rangeOfResult(mlir::Operation *op);
  MaybeRange rangeOfBinary(mlir::Operation *op, Range left, Range right);
  Range assuming(Range range, mlir::Value condition);
  Range notNegative(Range range);

  mlir::Operation *loop;
  Calculator before;
  llvm::DenseMap<mlir::Value, MaybeRange> known;
  unsigned depth = 0;
};

} // namespace keel::jit
