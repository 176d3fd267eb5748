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

/// `node` must be alive.
template <typename NodeRef>
auto *pointerOf(const Ref &node) {
  return static_cast<decltype(NodeRef().get())>(node.getWatch().object);
}

} // namespace

/// The context owns it for as long as it has members.
struct SleepingCursors {
  Ref upcoming;
  llvm::simple_ilist<Cursor> members = {};
  size_t size = 0;

  /// Moves the group to `node`, where there may be another already.
  static void settle(ContextBase &context, SleepingCursors *group, Ref node) {
    group->upcoming = std::move(node);
    if (!group->upcoming)
      return;
    SleepingCursors *&resident = context.sleepingCursors[&group->upcoming.getWatch()];
    if (!resident || resident->size < group->size)
      std::swap(resident, group);
    if (!group)
      return;
    for (Cursor &member : group->members)
      member.group = resident;
    resident->members.splice(resident->members.end(), group->members);
    resident->size += group->size;
    delete group;
  }
};

Cursor::Cursor(ContextBase &context) : context(context) { join(); }

Cursor::~Cursor() { leave(); }

void Cursor::join() {
  constexpr size_t maxAwake = 16;
  if (context.cursors.size() == maxAwake)
    context.cursors.front()->sleep();
  context.cursors.push_back(this);
}

[[gnu::noinline]] void Cursor::leave() {
  if (group) {
    quitGroup();
    return;
  }
  auto found = llvm::find(llvm::reverse(context.cursors), this);
  if (found != context.cursors.rend())
    context.cursors.erase(std::prev(found.base()));
}

void Cursor::sleep() {
  auto *alone = new SleepingCursors{.upcoming = {}, .size = 1};
  leave();
  alone->members.push_back(*this);
  group = alone;
  SleepingCursors::settle(context, group, std::move(upcoming));
}

Ref Cursor::quitGroup() {
  SleepingCursors *left = std::exchange(group, nullptr);
  Ref node = left->upcoming;
  left->members.remove(*this);
  if (--left->size == 0) {
    if (node)
      context.sleepingCursors.erase(&node.getWatch());
    delete left;
  }
  return node;
}

[[gnu::noinline]] void Cursor::leaveGroup() {
  upcoming = quitGroup();
  join();
}

int Cursor::traverseUpcoming(visitproc visit, void *arg) const {
  bool speaksForGroup = group && &group->members.front() == this;
  return (speaksForGroup ? group->upcoming : upcoming).traverse(visit, arg);
}

void Cursor::noteRemoval(const Ref &node) {
  ContextBase &context = node.context();
  ++node.getWatch().moves;
  for (Cursor *cursor : context.cursors)
    if (cursor->upcoming == node)
      cursor->upcoming = cursor->skip(node);
  if (SleepingCursors *group = context.sleepingCursors.lookup(&node.getWatch())) {
    context.sleepingCursors.erase(&node.getWatch());
    SleepingCursors::settle(context, group, group->members.front().skip(node));
  }
}

template <typename ParentRef, typename NodeRef>
ListCursor<ParentRef, NodeRef>::ListCursor(ParentRef list)
    : CursorParent<ParentRef>{std::move(list)}, Cursor(refOf(this->parent).context()) {
  if (auto *nodes = listOf(this->parent); !nodes->empty())
    upcoming = NodeRef(&nodes->front(), refOf(this->parent).tree());
}

template <typename ParentRef, typename NodeRef>
bool ListCursor<ParentRef, NodeRef>::isInParent(const Ref &node) const {
  return node.isAlive() && listAround(pointerOf<NodeRef>(node)) == listOf(this->parent);
}

template <typename ParentRef, typename NodeRef>
NodeRef ListCursor<ParentRef, NodeRef>::following(const Ref &node) const {
  auto *next = pointerOf<NodeRef>(node)->getNextNode();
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
[[gnu::flatten]] NodeRef ListCursor<ParentRef, NodeRef>::next() {
  // Other threads may put this cursor to sleep for as long as this one waits.
  refOf(this->parent).context().mutex.await();
  wake();
  if (current && LLVM_UNLIKELY(current.getWatch().moves != currentMoves))
    moved.try_emplace(&current.getWatch(), current);
  while (upcoming) {
    // MLIR itself, unlike an edit from Python, takes nodes away without telling.
    if (!isInParent(upcoming)) {
      listOf(this->parent);
      if (!isInParent(current))
        throwRuntimeError("the iteration lost its place when native code changed the IR");
      upcoming = following(current);
      continue;
    }
    current = NodeRef::downcast(std::exchange(upcoming, following(upcoming)));
    currentMoves = current.getWatch().moves;
    if (moved.empty() || !moved.contains(&current.getWatch()))
      return current;
  }
  leave();
  current = {};
  moved.clear();
  return {};
}

template <typename ParentRef, typename NodeRef>
Ref ListCursor<ParentRef, NodeRef>::skip(const Ref &node) const {
  bool isOurs = refOf(this->parent).isAlive() && isInParent(node);
  return isOurs ? Ref(following(node)) : node;
}

template <typename ParentRef, typename NodeRef>
int ListCursor<ParentRef, NodeRef>::traverse(visitproc visit, void *arg) const {
  for (const Ref *ref : std::initializer_list<const Ref *>{&refOf(this->parent), &current})
    if (int result = ref->traverse(visit, arg))
      return result;
  for (const NodeRef &node : llvm::make_second_range(moved))
    if (int result = node.traverse(visit, arg))
      return result;
  return traverseUpcoming(visit, arg);
}

template class ListCursor<BlockRef, OpRef>;
template class ListCursor<RegionRef, BlockRef>;

} // namespace keel
