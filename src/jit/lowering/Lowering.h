// From the dialects that mlir.jit accepts to the LLVM dialect.

#pragma once

#include "jit/lowering/Checks.h"
#include "jit/lowering/Signature.h"
#include "jit/lowering/Timers.h"
#include "jit/schedule/Target.h"

namespace keel::jit {

/// The name of each step and the IR after it.
using Stages = std::vector<std::pair<std::string, std::string>>;

struct LoweringOptions {
  bool keepStages = false;
  bool profile = false;
  Target target = Target::host();
};

struct Lowered {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<Signature> signatures;
  Checks checks;
  std::vector<ExternalConstant> constants;
  TimedOps timedOps;
  Stages stages;
};

/// Lowers a copy of the verified `module`. `schedule` is a transform module, or null for the
/// default one. Runs inside a Boundary, with the passes registered, and emits diagnostics on
/// failure.
std::optional<Lowered> lower(mlir::ModuleOp module, mlir::ModuleOp schedule,
                             LoweringOptions options);

} // namespace keel::jit
