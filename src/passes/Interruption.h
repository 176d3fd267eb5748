// The places at which passes and transforms stop for Ctrl-C, or for an exception in a callback.
// The IR is whole at each of them.

#pragma once

#include "mlir/IR/MLIRContext.h"
#include "mlir/Pass/PassManager.h"

namespace keel {

/// Makes `passes` fail before its next pass once Boundary::shouldStop().
void makeInterruptible(mlir::PassManager &passes);

/// The transform interpreter always stops between two ops of a script. While this lives, an op that
/// applies patterns also stops between two of those.
class InterruptiblePatterns {
public:
  explicit InterruptiblePatterns(mlir::MLIRContext *context);
  InterruptiblePatterns(const InterruptiblePatterns &) = delete;
  ~InterruptiblePatterns();

private:
  /// Null if it had an action handler already.
  mlir::MLIRContext *context;
};

} // namespace keel
