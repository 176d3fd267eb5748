// Keeps IR as it is while MLIR only looks at it, although that may call Python.

#pragma once

#include "lifetime/TreeLock.h"

namespace keel {

/// Meanwhile edits to the tree of `op` throw, and a callback does not count as an edit by MLIR.
class Inspection {
public:
  explicit Inspection(const OpRef &op) : lock(op, TreeLock::Query{}) {}

private:
  TreeLock lock;
};

} // namespace keel
