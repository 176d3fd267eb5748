#pragma once

#include "mlir/Pass/Pass.h"

namespace mlir::modular {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Modular/Passes.h.inc"

} // namespace mlir::modular
