// Ownership of top-level ops. See Watch.h.

#pragma once

#include "lifetime/Anchor.h"
#include "lifetime/Watch.h"

namespace keel {

struct Tree {
  Anchor &anchor;
  /// Kept even when it has no Refs. Null once the root has moved into another tree.
  Watch *root = nullptr;
  /// The number of this tree's Watches that have Refs.
  size_t pins = 0;
  /// False when the root belongs to another extension.
  bool owned = true;
  /// Whether uses may lead into or out of the tree.
  bool entangled = false;
  /// The Anchor::version() at which the root last verified.
  uint64_t verifiedVersion = 0;

  /// A tree for `root`, which must get a Ref at once. Takes over the Watches in it.
  static Tree &create(Anchor &anchor, mlir::Operation *root, bool owned);
  /// The tree that `op` really is in. If it is a new one, something in it must get a Ref at once.
  static Tree &containing(Anchor &anchor, mlir::Operation *op);

  /// Takes over the Watches of `op` or `block` and of all inside it, which has moved here.
  void takeOver(mlir::Operation *op);
  void takeOver(mlir::Block *block);

  /// Called when a Watch loses its last Ref.
  static void release(Watch *watch) noexcept;
};

mlir::Operation *rootOf(mlir::Operation *op);

/// Frees the orphans that nothing uses any more.
void sweepOrphans(Anchor &anchor) noexcept;

/// An op outside `op` that uses a value or block defined inside it, if there is one. The results of
/// `op` itself do not count.
mlir::Operation *findOutsideUser(mlir::Operation *op);
/// The same for `block`, its arguments and all inside it.
mlir::Operation *findOutsideUser(mlir::Block *block);

/// An op in `op`, or `op` itself, that uses a value or block of another tree, if there is one.
mlir::Operation *findUserOfOtherTree(mlir::Operation *op);

} // namespace keel
