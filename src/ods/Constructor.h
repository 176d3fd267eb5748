// The one constructor behind every generated op class and function.

#pragma once

#include "lifetime/Refs.h"
#include "ods/Spec.h"

namespace keel::ods {

struct BuildRequest {
  const OpSpec &spec;
  const Arguments &arguments;
  /// Which spelling of the parameters the caller sees, for errors.
  llvm::StringRef Member::*parameterName;
  /// The op to build: spec.name, unless a subclass has another OPERATION_NAME.
  llvm::StringRef opName;
};

OpRef construct(const BuildRequest &request);

} // namespace keel::ods
