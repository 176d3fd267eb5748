// Iteration over the ops of a block, or the blocks of a region, that survives edits.

#pragma once

#include "lifetime/Refs.h"

namespace keel {

/// Looks one node ahead, as MLIR's own early-increment loops do. Edits move it past a node that
/// they take away.
class Cursor {
public:
  Cursor(const Cursor &) = delete;

  /// Tells the cursors that an op or block is about to leave its place, and whether it `survives`.
  static void noteRemoval(ContextBase &context, const void *node, bool survives) {
    for (Cursor *cursor : context.cursors)
      cursor->onRemoval(node, survives);
  }

protected:
  explicit Cursor(ContextBase &context);
  virtual ~Cursor();
  /// Stops hearing of edits.
  void leave();

private:
  virtual void onRemoval(const void *node, bool survives) = 0;

  ContextBase &context;
};

/// Holds the parent ahead of the Cursor, so that the context outlives it.
template <typename ParentRef>
struct CursorParent {
  ParentRef parent;
};

template <typename ParentRef, typename NodeRef>
class ListCursor final : CursorParent<ParentRef>, Cursor {
public:
  explicit ListCursor(ParentRef list);
  ~ListCursor() override = default;

  /// The next node, or an empty Ref at the end. Throws if the parent was erased.
  NodeRef next();

  int traverse(visitproc visit, void *arg) const;

private:
  void onRemoval(const void *node, bool survives) override;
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
