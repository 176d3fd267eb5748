// A Python callable as a pass.

#pragma once

#include "context/Transformation.h"

#include "mlir/Pass/Pass.h"

namespace keel {

/// What a pass manager tells its Python passes.
struct PassHost {
  /// Null unless PassManager.run is running.
  Transformation *run = nullptr;
  /// The passes that may leave invalid IR: the verifier is off, and only Python will see it.
  llvm::SmallPtrSet<const mlir::Pass *, 4> unverified;
  /// False until the IR, which a first Python pass may be about to repair, has been verified.
  bool isKnownValid = true;
};

struct PassDescription {
  std::string name;
  std::string argument;
  std::string description;
  /// Empty for a pass that runs on any op.
  std::string opName;
};

/// `callable` and `host` must outlive the pass.
std::unique_ptr<mlir::Pass> createPythonPass(nb::handle callable, PassDescription description,
                                             PassHost &host);

bool isPythonPass(const mlir::Pass &pass);

} // namespace keel
