// A Python callable as a pass.

#pragma once

#include "context/Transformation.h"

#include "mlir/Pass/Pass.h"

#include <variant>

namespace keel {

/// What a pass manager tells its Python passes.
struct PassHost {
  /// Null unless PassManager.run is running.
  Transformation *run = nullptr;
  /// The passes that may leave invalid IR: the verifier is off, and only Python will see it.
  llvm::SmallPtrSet<const mlir::Pass *, 4> unverified;
  /// False until the IR, which a first Python pass may be about to repair, has been verified.
  bool isKnownValid = true;
  /// Whether a native pass may have left IR that nothing has checked.
  bool mayBeUnreadable = false;
  bool hasPythonPasses = false;
  /// The ExternalPass of the last call.
  nb::object lentPass = {};
};

/// A keyword argument of the callable, which pipeline text can set.
struct PassKeyword {
  std::string parameter;
  std::string option;
  std::variant<bool, int64_t, double, std::string> defaultValue;
};

struct PassDescription {
  std::string name;
  std::string argument;
  std::string description;
  /// Empty for a pass that runs on any op.
  std::string opName;
  std::vector<PassKeyword> keywords = {};
};

/// `callable` gives the function, at each call. `host` must outlive the pass; one
/// without a host works for whatever Transformation runs it.
std::unique_ptr<mlir::Pass> createPythonPass(std::function<nb::object()> callable,
                                             std::shared_ptr<const PassDescription> description,
                                             PassHost *host);

bool isPythonPass(const mlir::Pass &pass);

} // namespace keel
