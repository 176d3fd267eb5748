// rewrite.FrozenRewritePatternSet.

#pragma once

#include "context/Context.h"

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace keel {

struct FrozenPatterns {
  /// Null for a set from another extension, which does not tell its context.
  nb::object context;
  /// What the patterns call.
  nb::list callables;
  mlir::FrozenRewritePatternSet patterns;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(context.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }
};

} // namespace keel
