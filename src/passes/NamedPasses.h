// Python passes in MLIR's registry.

#pragma once

#include "passes/PythonPass.h"

namespace keel {

/// While it lives, the registered Python passes that this thread makes belong to `host`.
class HostScope {
public:
  explicit HostScope(PassHost &host);
  HostScope(const HostScope &) = delete;
  ~HostScope();

private:
  PassHost *outer;
};

/// The Python pass that is registered as `name`, or null.
const PassDescription *findNamedPass(llvm::StringRef name);

} // namespace keel
