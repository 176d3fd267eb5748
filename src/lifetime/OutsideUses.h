// Uses that cross the border of an op, a block or a tree.

#pragma once

#include "mlir/IR/Operation.h"

namespace keel {

mlir::Operation *rootOf(mlir::Operation *op);

/// The op that defines `value` or holds its block; null if another extension has detached that.
mlir::Operation *opAround(mlir::Value value);

using UserFilter = llvm::function_ref<bool(mlir::Operation *user)>;

/// The first of `users` that `filter` accepts.
template <typename Users>
mlir::Operation *findUserAmong(Users &&users, UserFilter filter) {
  for (mlir::Operation *user : users)
    if (!filter || filter(user))
      return user;
  return nullptr;
}

/// An op outside `op` that uses its results, or a value or block inside it, if `filter` accepts
/// one.
mlir::Operation *findOutsideUser(mlir::Operation *op, UserFilter filter = nullptr);
/// The same, but the results of `op` do not count.
mlir::Operation *findOutsideUserOfRegions(mlir::Operation *op, UserFilter filter = nullptr);
/// The same for `block`, its arguments and all inside it.
mlir::Operation *findOutsideUser(mlir::Block *block, UserFilter filter = nullptr);

/// `op`, or an op in it, that uses a value or block from outside `op`, if there is one.
mlir::Operation *findUserOfOutside(mlir::Operation *op);

/// `op`, or an op in it, that uses a value or block of another tree, if `filter` accepts the root
/// of one.
mlir::Operation *findUserOfOtherTree(mlir::Operation *op,
                                     llvm::function_ref<bool(mlir::Operation *root)> filter = {});

} // namespace keel
