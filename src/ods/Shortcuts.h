// Native versions of the hand-written builders that frontends call most.
//
// The Python function stays the definition. Its shortcut handles the usual kinds of argument, and
// for any other declines before it has done anything.

#pragma once

#include "ods/Constructor.h"

namespace keel::ods {

/// Lives as long as the process.
struct Shortcut {
  /// `arguments` are those of the Python function. Returns an empty handle to decline.
  using Build = OpRef (*)(const OpSpec &spec, const Arguments &arguments);

  /// The shortcut of an op, for a function with these parameters after the first `skipped`. Throws
  /// ValueError if there is none, or if the function is not the one it was written for.
  static const Shortcut &create(const OpSpec &spec, nb::handle function, unsigned skipped);

  Build build;
  Parameters parameters;
};

} // namespace keel::ods
