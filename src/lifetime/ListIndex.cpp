#include "lifetime/ListIndex.h"

#include "lifetime/TreeLock.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace keel {
namespace {

/// A list this short is counted as quickly as it is looked up.
constexpr size_t shortList = 16;
constexpr size_t fewEntries = 128;

Block *listAround(Operation *op) { return op->getBlock(); }
Region *listAround(Block *block) { return block->getParent(); }

} // namespace

Operation *SymbolIndex::find(StringAttr name) const {
  auto found = byName.find(name);
  if (found == byName.end())
    return nullptr;
  return *llvm::min_element(found->second, std::mem_fn(&Operation::isBeforeInBlock));
}

void SymbolIndex::add(Operation *op) {
  auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  if (!name)
    return;
  names[op] = name;
  llvm::TinyPtrVector<Operation *> &namesakes = byName[name];
  namesakes.push_back(op);
  if (namesakes.size() > 1)
    duplicates.insert(name);
}

void SymbolIndex::remove(Operation *op) {
  StringAttr name = names.lookup(op);
  if (!names.erase(op))
    return;
  llvm::TinyPtrVector<Operation *> &namesakes = byName[name];
  namesakes.erase(llvm::find(namesakes, op));
  if (namesakes.size() == 1)
    duplicates.erase(name);
  if (namesakes.empty())
    byName.erase(name);
}

ListIndex::Entry *ListIndex::find(Key list) {
  if (context.isSharedWithC()) {
    lasting.clear();
    transient.clear();
  }
  for (auto *entries : {&lasting, &transient})
    if (auto found = entries->find(list); found != entries->end())
      return &found->second;
  return nullptr;
}

template <typename List>
ListIndex::Entry &ListIndex::entryOf(List *list, bool evenIfShort) {
  if (Entry *known = find(list))
    return *known;
  size_t size = llvm::range_size(*list);
  Operation *owner = list->getParentOp();
  if ((size <= shortList && !evenIfShort) || context.isSharedWithC())
    return scratch = Entry{.size = size, .symbols = nullptr};
  Entry &entry = (TreeLock::mayChange(context, owner) ? transient : lasting)[list];
  entry.size = size;
  return entry;
}

template <typename List>
size_t ListIndex::size(List *list) {
  return entryOf(list, /*evenIfShort=*/false).size;
}

template <typename List>
auto ListIndex::at(List *list, size_t index) -> decltype(&list->front()) {
  Entry &entry = entryOf(list, /*evenIfShort=*/false);
  size_t fromLast = entry.node ? llvm::AbsoluteDifference(index, entry.index) : entry.size;
  if (index < fromLast && index <= entry.size / 2)
    entry.node = &list->front(), entry.index = 0;
  else if (entry.size - 1 - index < fromLast)
    entry.node = &list->back(), entry.index = entry.size - 1;
  auto *node = &*std::next(static_cast<decltype(&list->front())>(entry.node)->getIterator(),
                           static_cast<ptrdiff_t>(index - entry.index));
  entry.node = node;
  entry.index = index;
  return node;
}

std::shared_ptr<const SymbolIndex> ListIndex::symbolsOf(Block *block) {
  Entry &entry = entryOf(block, /*evenIfShort=*/true);
  if (!entry.symbols) {
    auto symbols = std::make_shared<SymbolIndex>();
    for (Operation &op : *block)
      symbols->add(&op);
    entry.symbols = std::move(symbols);
  }
  return entry.symbols;
}

bool ListIndex::knowsSymbolsOf(Block *block) {
  Entry *entry = find(block);
  return entry && entry->symbols;
}

template <typename Node>
void ListIndex::update(Node *node, bool inserted) {
  if (inserted && !context.treeLocks.empty())
    forgetInside(node);
  Entry *entry = find(listAround(node));
  if (!entry)
    return;
  int change = inserted ? 1 : -1;
  entry->size += change;
  if constexpr (std::is_same_v<Node, Operation>)
    if (entry->symbols)
      inserted ? entry->symbols->add(node) : entry->symbols->remove(node);

  // The place of the visited node stays known if the edit is next to it, or at an end.
  Node *before = node->getPrevNode(), *after = node->getNextNode();
  if (entry->node == node)
    entry->node = after;
  else if (!before || (after && after == entry->node))
    entry->index += change;
  else if (after && before != entry->node)
    entry->node = nullptr;
}

void ListIndex::noteModified(Operation *op) {
  Entry *entry = isEmpty() || !op->getBlock() ? nullptr : find(op->getBlock());
  if (entry && entry->symbols) {
    entry->symbols->remove(op);
    entry->symbols->add(op);
  }
}

void ListIndex::forgetInside(Operation *op) {
  if (isEmpty() || !op->getNumRegions())
    return;
  if (lasting.getMemorySize() > fewEntries * sizeof(Entry) || !transient.empty() ||
      context.isSharedWithC()) {
    for (Region &region : op->getRegions()) {
      lasting.erase(&region);
      transient.erase(&region);
      for (Block &block : region)
        forgetInside(&block);
    }
    return;
  }
  // So few entries are quicker to go through than the IR.
  for (Key list : llvm::make_early_inc_range(llvm::make_first_range(lasting))) {
    auto *block = dyn_cast<Block *>(list);
    if (op->isAncestor(block ? block->getParentOp() : cast<Region *>(list)->getParentOp()))
      lasting.erase(list);
  }
}

void ListIndex::forgetInside(Block *block) {
  if (isEmpty())
    return;
  lasting.erase(block);
  transient.erase(block);
  for (Operation &op : *block)
    forgetInside(&op);
}

template size_t ListIndex::size(Block *);
template size_t ListIndex::size(Region *);
template Operation *ListIndex::at(Block *, size_t);
template Block *ListIndex::at(Region *, size_t);
template void ListIndex::update(Operation *, bool);
template void ListIndex::update(Block *, bool);

} // namespace keel
