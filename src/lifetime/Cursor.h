// Iteration over the ops of a block, or the blocks of a region, that survives edits.

#pragma once

#include "lifetime/Refs.h"

namespace keel {

/// Looks one node ahead, as MLIR's own early-increment loops do. Edits move it past a node that
/// they take away.
class Cursor {
public:
  Cursor(const Cursor &) = delete;

  /// Tells the cursors that an op or block is about to leave its place.
  static void noteRemoval(Anchor &anchor, const void *node) {
    if (!anchor.cursors.empty())
      stepPast(anchor, node);
  }

protected:
  explicit Cursor(Anchor &anchor);
  virtual ~Cursor();

private:
  static void stepPast(Anchor &anchor, const void *node);
  virtual void onRemoval(const void *node) = 0;

  Anchor &anchor;
};

/// Holds the parent ahead of the Cursor, so that the context outlives it.
template <typename ParentRef>
struct CursorParent {
  ParentRef parent;
};

template <typename ParentRef, typename NodeRef>
class ListCursor final : CursorParent<ParentRef>, Cursor {
public:
  explicit ListCursor(ParentRef parent);
  ~ListCursor() override = default;

  /// The next node, or an empty Ref at the end. Throws if the parent was erased.
  NodeRef next();

  int traverse(visitproc visit, void *arg) const;

private:
  void onRemoval(const void *node) override;
  NodeRef following(const NodeRef &node) const;
  bool isInParent(const NodeRef &node) const;

  NodeRef current;
  NodeRef upcoming;
  /// Nodes that were moved while they were current, and are not to be visited twice.
  llvm::SmallDenseMap<const Watch *, NodeRef, 1> moved;
};

using OpCursor = ListCursor<BlockRef, OpRef>;
using BlockCursor = ListCursor<RegionRef, BlockRef>;

} // namespace keel
