#include "lifetime/Cursor.h"

using namespace mlir;

namespace keel {
namespace {

Block *listOf(const BlockRef &block) { return block.get(); }
Region *listOf(const RegionRef &region) { return &region.get(); }
Block *listAround(Operation *op) { return op->getBlock(); }
Region *listAround(Block *block) { return block->getParent(); }
const Ref &refOf(const BlockRef &block) { return block; }
const Ref &refOf(const RegionRef &region) { return region.op; }

} // namespace

Cursor::Cursor(ContextBase &context) : context(context) { context.cursors.push_back(this); }

Cursor::~Cursor() { leave(); }

void Cursor::leave() {
  auto found = llvm::find(llvm::reverse(context.cursors), this);
  if (found != context.cursors.rend())
    context.cursors.erase(std::prev(found.base()));
}

template <typename ParentRef, typename NodeRef>
ListCursor<ParentRef, NodeRef>::ListCursor(ParentRef list)
    : CursorParent<ParentRef>{std::move(list)}, Cursor(refOf(this->parent).context()) {
  if (auto *nodes = listOf(this->parent); !nodes->empty())
    upcoming = NodeRef(&nodes->front(), refOf(this->parent).tree());
}

template <typename ParentRef, typename NodeRef>
bool ListCursor<ParentRef, NodeRef>::isInParent(const NodeRef &node) const {
  return node.isAlive() && listAround(node.get()) == listOf(this->parent);
}

template <typename ParentRef, typename NodeRef>
NodeRef ListCursor<ParentRef, NodeRef>::following(const NodeRef &node) const {
  auto *next = node->getNextNode();
  if (!next)
    return {};
  // By the time the loop's body has run, the node after this one will be in the cache.
  if (auto *later = next->getNextNode()) {
    __builtin_prefetch(later);
    __builtin_prefetch(reinterpret_cast<char *>(later + 1) - 1);
    Watch::prefetch(later);
  }
  return {next, node.tree()};
}

template <typename ParentRef, typename NodeRef>
NodeRef ListCursor<ParentRef, NodeRef>::next() {
  while (upcoming) {
    // MLIR itself, unlike an edit from Python, takes nodes away without telling.
    if (!isInParent(upcoming)) {
      listOf(this->parent);
      if (!isInParent(current))
        throwRuntimeError("the iteration lost its place when native code changed the IR");
      upcoming = following(current);
      continue;
    }
    current = std::exchange(upcoming, following(upcoming));
    if (moved.empty() || !moved.contains(&current.getWatch()))
      return current;
  }
  leave();
  current = {};
  moved.clear();
  return {};
}

template <typename ParentRef, typename NodeRef>
void ListCursor<ParentRef, NodeRef>::onRemoval(const void *node, bool survives) {
  if (upcoming.address() == node && isInParent(upcoming))
    upcoming = following(upcoming);
  else if (survives && upcoming && current.address() == node && current.isAlive())
    moved.try_emplace(&current.getWatch(), current);
}

template <typename ParentRef, typename NodeRef>
int ListCursor<ParentRef, NodeRef>::traverse(visitproc visit, void *arg) const {
  for (const Ref *ref :
       std::initializer_list<const Ref *>{&refOf(this->parent), &current, &upcoming})
    if (int result = ref->traverse(visit, arg))
      return result;
  for (const NodeRef &node : llvm::make_second_range(moved))
    if (int result = node.traverse(visit, arg))
      return result;
  return 0;
}

template class ListCursor<BlockRef, OpRef>;
template class ListCursor<RegionRef, BlockRef>;

} // namespace keel
