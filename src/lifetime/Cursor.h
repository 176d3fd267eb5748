// Iteration over the ops of a block, or the blocks of a region, that survives edits.

#pragma once

#include "lifetime/Refs.h"

#include "llvm/ADT/simple_ilist.h"

namespace keel {

/// Looks one node ahead, as MLIR's own early-increment loops do. Edits move it past a node that
/// they take away.
///
/// An edit asks each of the few cursors that are awake. The others sleep, in one group for each
/// upcoming node, so that an edit costs the same however many iterators a program keeps.
class Cursor : public llvm::ilist_node<Cursor> {
public:
  Cursor(const Cursor &) = delete;

  /// Tells the cursors that an op or block is about to leave its place.
  static void noteRemoval(const Ref &node);

protected:
  explicit Cursor(ContextBase &context);
  virtual ~Cursor();

  /// Call before using `upcoming`.
  void wake() {
    if (LLVM_UNLIKELY(group))
      leaveGroup();
  }
  /// Stops hearing of edits.
  void leave();
  int traverseUpcoming(visitproc visit, void *arg) const;

  Ref upcoming;

private:
  friend struct SleepingCursors;

  /// The node after `node`, or `node` itself if it is not in this cursor's list.
  virtual Ref skip(const Ref &node) const = 0;

  void join();
  void sleep();
  void leaveGroup();
  Ref quitGroup();

  ContextBase &context;
  SleepingCursors *group = nullptr;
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
  Ref skip(const Ref &node) const override;
  NodeRef following(const Ref &node) const;
  bool isInParent(const Ref &node) const;

  NodeRef current;
  /// Watch::moves of `current` when it was handed out.
  unsigned currentMoves = 0;
  /// Nodes that were moved while they were current, and are not to be visited twice.
  llvm::SmallDenseMap<const Watch *, NodeRef, 1> moved;
};

using OpCursor = ListCursor<BlockRef, OpRef>;
using BlockCursor = ListCursor<RegionRef, BlockRef>;

} // namespace keel
