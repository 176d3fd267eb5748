// Ownership of top-level ops. See Watch.h.

#pragma once

#include "lifetime/ContextBase.h"
#include "lifetime/OutsideUses.h"
#include "lifetime/Watch.h"

namespace keel {

struct Tree {
  ContextBase &context;
  /// Kept even when it has no Refs. Null once the root has moved into another tree.
  Watch *root = nullptr;
  /// The number of this tree's Watches that have Refs.
  size_t pins = 0;
  /// How many of those are dead, the root aside. They keep this record, but not the IR.
  std::atomic<size_t> deadPins = 0;
  /// False when the root belongs to another extension.
  bool owned = true;
  /// Whether the root has been handed out as an ir.Module.
  bool isModule = false;
  /// Whether uses may lead into or out of the tree.
  bool hasCrossTreeUses = false;
  /// The Context::validityVersion() at which the root last verified.
  uint64_t verifiedVersion = 0;
  /// Its place in ContextBase::orphans.
  std::optional<size_t> orphanIndex = std::nullopt;

  bool isPinned() const { return pins > deadPins.load(std::memory_order_relaxed); }
  void noteCrossTreeUse() {
    hasCrossTreeUses = true;
    if (!context.treeLocks.empty())
      context.newlyCrossed.insert(this);
  }
  bool mayHaveCrossTreeUses() const { return hasCrossTreeUses || context.isSharedWithC(); }

  /// A tree for `root`, which must get a Ref at once.
  static Tree &create(ContextBase &context, mlir::Operation *root, bool owned);
  /// The tree that `op` really is in. If it is a new one, something in it must get a Ref at once.
  static Tree &containing(ContextBase &context, mlir::Operation *op);

  /// Takes over the Watches of `op` or `block` and of all inside it, which has moved here.
  void takeOver(mlir::Operation *op);
  void takeOver(mlir::Block *block);

  /// Called when a Watch loses its last Ref.
  static void release(Watch *watch) noexcept;

  /// Keeps a tree from being freed in the middle of an edit.
  class Pin {
  public:
    explicit Pin(Tree &tree) : tree(tree) { ++tree.pins; }
    Pin(const Pin &) = delete;
    ~Pin() { tree.unpin(); }

  private:
    Tree &tree;
  };

private:
  void unpin() noexcept {
    --pins;
    if (LLVM_UNLIKELY(!isPinned()))
      collect();
  }
  void collect() noexcept;
};

/// Frees the orphans that nothing uses any more, from number `first` on.
void sweepOrphans(ContextBase &context, size_t first = 0) noexcept;
/// The user that `search` finds, once those that are only garbage have been freed.
mlir::Operation *findLiveUser(ContextBase &context,
                              llvm::function_ref<mlir::Operation *(UserFilter)> search);
/// The same after an edit that removed uses, as often as a constant cost for each edit allows.
void sweepOrphansIfDue(ContextBase &context) noexcept;

} // namespace keel
