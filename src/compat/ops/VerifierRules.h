// What the verifiers and printers of some ops take for granted.

#pragma once

#include "compat/ops/OpCheck.h"

namespace keel {

llvm::SmallVector<const OpCheck *> verifierChecksFor(mlir::RegisteredOperationName name);

} // namespace keel
