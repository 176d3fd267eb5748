// ir.SymbolTable.

#include "context/Boundary.h"
#include "context/UniquerCache.h"
#include "ir/Bindings.h"
#include "ir/OpAttributes.h"
#include "lifetime/Recorder.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace keel {
namespace {

constexpr StringLiteral nameAttribute = "sym_name", visibilityAttribute = "sym_visibility";

StringAttr nameOf(Operation *op) { return op->getAttrOfType<StringAttr>(nameAttribute); }

StringAttr expectAttribute(const OpRef &op, StringRef attribute, StringRef noun) {
  auto found = op->getAttrOfType<StringAttr>(attribute);
  if (!found)
    throwValueError("Expected operation to have a symbol {0}, but {1} has none", noun,
                    op->getName());
  return found;
}

/// Unlike MLIR's class of the same name, this follows edits that are made behind its back.
class Table {
public:
  explicit Table(OpRef op) : op(std::move(op)) {}

  BlockRef body() const {
    if (op->getNumRegions() != 1 || !op->getRegion(0).hasOneBlock())
      throwValueError("a symbol table needs one region of one block");
    return {&op->getRegion(0).front(), op.tree()};
  }

  OpRef lookUp(StringRef text) {
    Block *block = body().get();
    StringAttr name = stringAttr(Context::of(op), text);
    auto isCurrent = [&](const OpRef &symbol) {
      return symbol.isAlive() && symbol->getBlock() == block && nameOf(symbol.get()) == name;
    };
    ListIndex &lists = op.context().lists;
    if (lists.knowsSymbolsOf(block)) {
      Operation *found = lists.symbolsOf(block)->find(name);
      return found ? OpRef(found, op.tree()) : OpRef();
    }
    // A pass or another extension has made the index forget, but a hit can still be checked.
    if (OpRef known = seen.lookup(name); isCurrent(known))
      return known;
    auto outdated = std::move(seen);
    for (Operation &child : *block)
      if (StringAttr childName = nameOf(&child))
        seen.try_emplace(childName, &child, op.tree());
    lists.symbolsOf(block);
    return seen.lookup(name);
  }

  OpRef expect(StringRef name) {
    OpRef symbol = lookUp(name);
    if (!symbol)
      throwKeyError("Symbol '{0}' not in the symbol table.", name);
    return symbol;
  }

  StringAttr insert(const OpRef &symbol) {
    checkSameContext(op.context(), symbol, "operation");
    StringAttr name = expectAttribute(symbol, nameAttribute, "name");
    BlockRef block = body();
    std::string unique = name.str();
    for (OpRef other = lookUp(unique); other && other != symbol; other = lookUp(unique))
      unique = (name.getValue() + "_" + Twine(renamings++)).str();

    if (symbol->getBlock() != block.get()) {
      bool terminated = !block->empty() && block->back().hasTrait<OpTrait::IsTerminator>();
      moveOp(symbol, {block, terminated ? OpRef(&block->back(), op.tree()) : OpRef()});
    }
    if (name != unique) {
      name = StringAttr::get(name.getContext(), unique);
      setAttribute(symbol, nameAttribute, name);
    }
    return name;
  }

  void erase(const OpRef &symbol) const {
    if (&symbol.context() != &op.context() || symbol->getParentOp() != op.get())
      throwValueError("the op is not in this symbol table");
    eraseOp(symbol);
  }

  int traverse(visitproc visit, void *arg) const {
    for (const OpRef &symbol : llvm::make_second_range(seen))
      if (int result = symbol.traverse(visit, arg))
        return result;
    return op.traverse(visit, arg);
  }

private:
  OpRef op;
  llvm::DenseMap<StringAttr, OpRef> seen;
  unsigned renamings = 0;
};

struct TableObject {
  std::unique_ptr<Table> table;

  Table &get() const {
    if (!table)
      throwRuntimeError("the SymbolTable was never initialized");
    return *table;
  }
  int traverse(visitproc visit, void *arg) const { return table ? table->traverse(visit, arg) : 0; }
};
using TableSelf = Self<TableObject>;

void replaceSymbolUses(StringRef oldName, StringRef newName, const OpRef &from) {
  Operation *op = from.get();
  Recorder::refuse(from.context(), op, "the uses of a symbol cannot be renamed all at once",
                   "set the attribute of each user");
  Modification modification(from);
  MLIRContext *context = op->getContext();
  auto replace = [&] {
    return SymbolTable::replaceAllSymbolUses(StringAttr::get(context, oldName),
                                             StringAttr::get(context, newName), op);
  };
  if (!Boundary(Context::of(from)).run(replace))
    throwValueError("Symbol rename failed");
}

/// Calls `callback` on the symbol tables in `root`, inner ones first.
void walkSymbolTables(const OpRef &root, bool allUsesVisible, const nb::callable &callback) {
  SmallVector<std::pair<OpRef, bool>> tables;
  Operation *op = root.get();
  auto collect = [&](Operation *table, bool visible) {
    tables.emplace_back(OpRef(table, root.tree()), visible);
  };
  SymbolTable::walkSymbolTables(op, allUsesVisible, collect);
  for (const auto &[table, visible] : tables)
    if (table.isAlive())
      callback(wrap(AsOperation{table}), visible);
}

void addStaticMethods(Class &cls) {
  cls.staticMethod(
         "get_symbol_name",
         [](const OpRef &symbol) { return expectAttribute(symbol, nameAttribute, "name"); },
         nb::arg("symbol"))
      .staticMethod(
          "set_symbol_name",
          [](const OpRef &symbol, StringRef name) {
            MLIRContext *context = expectAttribute(symbol, nameAttribute, "name").getContext();
            setAttribute(symbol, nameAttribute, StringAttr::get(context, name));
          },
          nb::arg("symbol"), nb::arg("name"))
      .staticMethod(
          "get_visibility",
          [](const OpRef &symbol) {
            return expectAttribute(symbol, visibilityAttribute, "visibility");
          },
          nb::arg("symbol"))
      .staticMethod(
          "set_visibility",
          [](const OpRef &symbol, StringRef visibility) {
            if (!llvm::is_contained({"public", "private", "nested"}, visibility))
              throwValueError(
                  "Expected visibility to be 'public', 'private' or 'nested', not '{0}'",
                  visibility);
            MLIRContext *context = expectAttribute(symbol, nameAttribute, "name").getContext();
            setAttribute(symbol, visibilityAttribute, StringAttr::get(context, visibility));
          },
          nb::arg("symbol"), nb::arg("visibility"))
      .staticMethod("replace_all_symbol_uses", replaceSymbolUses, nb::arg("old_symbol"),
                    nb::arg("new_symbol"), nb::arg("from_op"))
      .staticMethod("walk_symbol_tables", walkSymbolTables, nb::arg("from_op"),
                    nb::arg("all_sym_uses_visible"), nb::arg("callback"));
}

} // namespace

void bindSymbolTable(nb::module_ &ir) {
  Class cls = Class::create<TableObject>(
      ir, "SymbolTable", {.doc = "The symbols directly inside an op, by name.", .open = true});
  cls.method("__init__",
             [](TableSelf self, const OpRef &op) {
               if (!op->hasTrait<OpTrait::SymbolTable>())
                 throwTypeError("Operation is not a Symbol Table: {0}", op->getName());
               if (self->table)
                 throwRuntimeError("the SymbolTable is already initialized");
               self->table = std::make_unique<Table>(op);
             })
      .method("__getitem__",
              [](TableSelf self, StringRef name) { return self->get().expect(name); })
      .method("__contains__",
              [](TableSelf self, StringRef name) {
                return static_cast<bool>(self->get().lookUp(name));
              })
      .method("__delitem__",
              [](TableSelf self, StringRef name) { eraseOp(self->get().expect(name)); })
      .method(
          "insert", [](TableSelf self, const OpRef &symbol) { return self->get().insert(symbol); },
          nb::arg("operation"), "Moves a symbol here, renamed if need be, and returns its name.")
      .method(
          "erase", [](TableSelf self, const OpRef &symbol) { self->get().erase(symbol); },
          nb::arg("operation"));
  addStaticMethods(cls);
}

} // namespace keel
