// What MLIR's linked lists of ops and blocks cannot answer quickly: their length, the node at an
// index, and the symbol of a name. Edits keep the answers up to date; MLIR's own changes drop them.

#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/TinyPtrVector.h"

#include <memory>

namespace keel {

class ContextBase;

/// The ops of one block by their `sym_name`.
class SymbolIndex {
public:
  /// The first op of that name, or null.
  mlir::Operation *find(mlir::StringAttr name) const;
  /// A name that several ops have, if there is one.
  mlir::StringAttr findDuplicate() const {
    return duplicates.empty() ? nullptr : *duplicates.begin();
  }

  void add(mlir::Operation *op);
  void remove(mlir::Operation *op);

private:
  llvm::DenseMap<mlir::StringAttr, llvm::TinyPtrVector<mlir::Operation *>> byName;
  llvm::DenseMap<mlir::Operation *, mlir::StringAttr> names;
  llvm::DenseSet<mlir::StringAttr> duplicates;
};

/// One for each context. A List is a Block, whose Nodes are ops, or a Region, whose Nodes are
/// blocks.
class ListIndex {
public:
  explicit ListIndex(ContextBase &context) : context(context) {}

  template <typename List>
  size_t size(List *list);
  /// `index` must be in range. It is quick near either end, and near the last index asked for.
  template <typename List>
  auto at(List *list, size_t index) -> decltype(&list->front());
  /// Good until the next edit.
  std::shared_ptr<const SymbolIndex> symbolsOf(mlir::Block *block);
  /// Whether symbolsOf() would be quick.
  bool knowsSymbolsOf(mlir::Block *block);

  template <typename Node>
  void noteInserted(Node *node) {
    if (LLVM_UNLIKELY(!isEmpty()))
      update(node, /*inserted=*/true);
  }
  /// `node` is still in its list.
  template <typename Node>
  void noteRemoving(Node *node) {
    if (LLVM_UNLIKELY(!isEmpty()))
      update(node, /*inserted=*/false);
  }
  /// Its attributes may have changed.
  void noteModified(mlir::Operation *op);

  /// For what is about to be destroyed, or changed by MLIR.
  void forgetInside(mlir::Operation *op);
  void forgetInside(mlir::Block *block);
  /// Forgets what was learnt, during a callback, about IR that MLIR is working on.
  void forgetTransient() { transient.clear(); }

private:
  struct Entry {
    size_t size = 0;
    /// The node last visited, if any, and its index.
    void *node = nullptr;
    size_t index = 0;
    std::shared_ptr<SymbolIndex> symbols;
  };
  using Key = llvm::PointerUnion<mlir::Block *, mlir::Region *>;

  bool isEmpty() const { return lasting.empty() && transient.empty(); }
  Entry *find(Key list);
  template <typename List>
  Entry &entryOf(List *list, bool evenIfShort);
  template <typename Node>
  void update(Node *node, bool inserted);

  ContextBase &context;
  llvm::DenseMap<Key, Entry> lasting, transient;
  /// For a list that is not worth an entry, or that another extension can change.
  Entry scratch;
};

} // namespace keel
