// Checks that MLIR 22's ops lack, without which its verifiers, printers and transforms crash.

#pragma once

#include "mlir/IR/MLIRContext.h"

namespace keel {

/// From now on, the ops of `context` that need it check themselves before their verifier runs
/// (VerifierRules.cpp) or they are applied as a transform (TransformRules.cpp), whoever calls
/// those. All ops answer hasTrait() more quickly. Call it once, while no other thread uses
/// `context`.
void attachOpChecks(mlir::MLIRContext &context);

} // namespace keel
