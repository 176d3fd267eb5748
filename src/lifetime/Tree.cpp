#include "lifetime/Tree.h"

#include "lifetime/EditSupport.h"
#include "lifetime/UseCursor.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;

namespace keel {
namespace {

void addOrphan(Tree &tree) {
  if (tree.orphanIndex)
    return;
  tree.orphanIndex = tree.context.orphans.size();
  tree.context.orphans.push_back(&tree);
}

void removeOrphan(Tree &tree) {
  if (!tree.orphanIndex)
    return;
  std::vector<Tree *> &orphans = tree.context.orphans;
  orphans[*tree.orphanIndex] = orphans.back();
  orphans.back()->orphanIndex = tree.orphanIndex;
  orphans.pop_back();
  tree.orphanIndex.reset();
}

void rehome(const void *allocation, Tree &to) {
  Watch *watch = Watch::find(allocation);
  if (!watch || watch->tree == &to)
    return;
  Tree &from = *std::exchange(watch->tree, &to);
  if (from.root == watch)
    from.root = nullptr;
  if (watch->refs) {
    ++to.pins;
    --from.pins;
    if (!from.isPinned())
      addOrphan(from);
  } else if (to.root != watch) {
    watch->destroy();
  }
}

/// The root, if it is still this tree's to free.
Operation *ownedRoot(const Tree &tree) {
  if (!tree.owned || !tree.root || !tree.root->isAlive())
    return nullptr;
  auto *root = static_cast<Operation *>(tree.root->object);
  return root->getBlock() ? nullptr : root;
}

/// The tree that would free the top-level op `root`, if any.
Tree *treeOwning(Operation *root) {
  Watch *watch = Watch::find(allocationOf(root));
  return watch && ownedRoot(*watch->tree) == root ? watch->tree : nullptr;
}

/// Frees the trees that it is given, unless they are in use, and then those that only they used.
class Collector {
public:
  void add(Tree &tree) {
    if (pending.insert(&tree).second)
      queue.push_back(&tree);
  }

  void run() {
    while (!queue.empty())
      if (Tree *tree = queue.pop_back_val(); pending.erase(tree))
        examine(*tree);
  }

private:
  using Group = llvm::SmallSetVector<Tree *, 4>;

  void examine(Tree &tree) {
    if (tree.isPinned())
      return removeOrphan(tree);
    if (!ownedRoot(tree))
      return discard(tree);
    Group group;
    if (!gatherUsers(tree, group)) {
      inUse.insert(&tree);
      return addOrphan(tree);
    }
    free(group);
  }

  /// Gathers `tree` and all that use it, directly or not. Fails at one that has to stay.
  bool gatherUsers(Tree &tree, Group &group) {
    auto staysAlive = [&](Operation *user) {
      Tree *other = treeOwning(rootOf(user));
      if (!other || other->isPinned() || inUse.contains(other))
        return true;
      group.insert(other);
      return false;
    };
    group.insert(&tree);
    // NOLINTNEXTLINE(modernize-loop-convert): the group grows meanwhile.
    for (size_t i = 0; i < group.size(); ++i) {
      Tree &member = *group[i];
      Operation *root = ownedRoot(member);
      if (member.context.isSharedWithC())
        member.takeOver(root);
      if (member.isPinned() || (member.mayHaveCrossTreeUses() && findOutsideUser(root, staysAlive)))
        return false;
    }
    return true;
  }

  void free(const Group &group) {
    auto reconsider = [&](Operation *usedRoot) {
      if (Tree *used = treeOwning(usedRoot); used && !used->isPinned())
        add(*used);
      return false;
    };
    for (Tree *member : group) {
      if (member->mayHaveCrossTreeUses())
        findUserOfOtherTree(ownedRoot(*member), reconsider);
      UseCursor::stepPast(member->context, ownedRoot(*member));
    }
    for (Tree *member : group) {
      member->context.noteEdit();
      member->context.lists.forgetInside(ownedRoot(*member));
      destroyInsideOut(ownedRoot(*member));
      discard(*member);
    }
  }

  void discard(Tree &tree) {
    pending.erase(&tree);
    removeOrphan(tree);
    if (tree.pins)
      return;
    if (tree.root)
      tree.root->destroy();
    tree.context.newlyCrossed.erase(&tree);
    delete &tree;
  }

  llvm::SmallVector<Tree *, 4> queue;
  llvm::SmallPtrSet<Tree *, 4> pending;
  llvm::SmallPtrSet<Tree *, 4> inUse;
};

/// So few orphans are swept after every edit that may have released one.
constexpr size_t fewOrphans = 16;

} // namespace

Tree &Tree::create(ContextBase &context, Operation *root, bool owned) {
  std::unique_ptr<Tree> tree(new Tree{.context = context, .owned = owned});
  tree->root = Watch::of(root, *tree);
  if (tree->root->tree != tree.get())
    tree->takeOver(root);
  return *tree.release();
}

Tree &Tree::containing(ContextBase &context, Operation *op) {
  Operation *root = rootOf(op);
  Watch *watch = Watch::find(allocationOf(root));
  return watch ? *watch->tree : create(context, root, /*owned=*/false);
}

void Tree::takeOver(Operation *op) {
  rehome(allocationOf(op), *this);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      takeOver(&block);
}

void Tree::takeOver(Block *block) {
  rehome(allocationOf(block), *this);
  for (BlockArgument argument : block->getArguments())
    rehome(allocationOf(argument), *this);
  for (Operation &op : *block)
    takeOver(&op);
}

[[gnu::noinline, gnu::flatten]] void Tree::release(Watch *watch) noexcept {
  Tree &tree = *watch->tree;
  if (watch != tree.root)
    watch->destroy();
  tree.unpin();
}

[[gnu::noinline]] void Tree::collect() noexcept {
  if (context.mutex.isHeld())
    return addOrphan(*this);
  ContextBase &owner = context;
  Collector collector;
  collector.add(*this);
  collector.run();
  if (owner.orphans.size() > 2 * std::max(owner.orphansAfterSweep, fewOrphans))
    sweepOrphans(owner);
}

void sweepOrphans(ContextBase &context, size_t first) noexcept {
  if (context.mutex.isHeld() || context.orphans.size() <= first)
    return;
  // The newest are examined first. They use the older ones, whose search then ends at once.
  Collector collector;
  for (Tree *tree : llvm::drop_begin(context.orphans, first))
    collector.add(*tree);
  collector.run();
  if (first == 0)
    context.orphansAfterSweep = context.orphans.size();
}

Operation *findLiveUser(ContextBase &context, function_ref<Operation *(UserFilter)> search) {
  if (context.orphans.empty() || context.mutex.isHeld())
    return search(nullptr);
  Collector collector;
  bool foundOrphan = false;
  Operation *live = search([&](Operation *user) {
    Tree *tree = treeOwning(rootOf(user));
    if (!tree || tree->isPinned())
      return true;
    collector.add(*tree);
    foundOrphan = true;
    return false;
  });
  if (live || !foundOrphan)
    return live;
  collector.run();
  return search(nullptr);
}

void sweepOrphansIfDue(ContextBase &context) noexcept {
  if (context.orphans.size() <= fewOrphans || context.orphansAfterSweep-- == 0)
    sweepOrphans(context);
}

} // namespace keel
