// Keeps IR as it is while MLIR only looks at it, although that may call Python.

#pragma once

#include "lifetime/TreeLock.h"

namespace keel {

/// Meanwhile edits to the tree of `op` throw, and a callback does not count as an edit by MLIR.
class Inspection {
public:
  explicit Inspection(const OpRef &op) : lock(op, TreeLock::Query{}) {}
  /// For work that changes other IR, so a callback may count. `worker` is as for a TreeLock.
  Inspection(const OpRef &op, const char *worker) : lock(op.context(), op, worker) {}

private:
  TreeLock lock;
};

} // namespace keel
