// The one constructor behind every generated op class and function.

#pragma once

#include "ods/BoundSpec.h"

namespace keel::ods {

struct BuildRequest;

/// Builds an op from parameters of its own, in place of those that its row gives it.
using CustomBuild = OpRef (*)(const BuildRequest &request, Draft &draft, BoundSpec &bound);

struct BuildRequest {
  const OpSpec &spec;
  const Arguments &arguments;
  /// Which spelling of the parameters the caller sees, for errors.
  llvm::StringRef Member::*parameterName;
  /// The op to build: spec.name, unless a subclass has another OPERATION_NAME.
  llvm::StringRef opName;
  CustomBuild custom = nullptr;
};

OpRef construct(const BuildRequest &request);

} // namespace keel::ods
