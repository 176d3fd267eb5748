// The `repr` of handles and their lists: what each is and holds, in a line. It never raises, and
// prints no more than the first few parts.

#include "extras/Bindings.h"
#include "ir/Handles.h"
#include "ir/Source.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {
namespace {

constexpr size_t maxItems = 3, maxItemLength = 48;

std::string counted(size_t count, StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

/// The first few of `size` items.
std::string listed(size_t size, function_ref<std::string(size_t)> item) {
  SmallVector<std::string> shown;
  for (size_t index : llvm::seq(std::min(size, maxItems))) {
    shown.push_back(item(index));
    if (shown.back().size() > maxItemLength)
      shown.back().replace(maxItemLength, std::string::npos, "...");
  }
  if (size > maxItems)
    shown.emplace_back("...");
  return llvm::join(shown, ", ");
}

std::string typeList(TypeRange types) {
  return listed(types.size(), [&](size_t index) {
    return runPrinter(Context::of(types[index].getContext()),
                      [&](raw_ostream &stream) { stream << types[index]; });
  });
}

std::string nameOf(Operation *op) {
  if (!op)
    return "no op";
  auto symbol = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  return printed(op->getName()) + (symbol ? " " + printed(FlatSymbolRefAttr::get(symbol)) : "");
}

std::string contentsOf(const BlockRef &ref) {
  ListIndex &lists = ref.context().lists;
  Block *block = ref.get();
  size_t size = lists.size(block);
  std::string names = listed(size, [&](size_t index) { return nameOf(lists.at(block, index)); });
  return counted(size, "op") + (size ? ": " : "") + names;
}

std::string describe(const OpRef &op) {
  std::string text = nameOf(op.get());
  if (op->getNumOperands() || op->getNumResults())
    text += llvm::formatv(": ({0}) -> ({1})", typeList(op->getOperandTypes()),
                          typeList(op->getResultTypes()));
  return op->getNumRegions() ? text + ", " + counted(op->getNumRegions(), "region") : text;
}

std::string describe(const ModuleRef &module) {
  Operation *op = module.get();
  if (op->getNumRegions() == 0 || op->getRegion(0).empty())
    return describe(module.op);
  return nameOf(op) + ", " + contentsOf({&op->getRegion(0).front(), module.op.tree()});
}

std::string describe(const RegionRef &region) {
  return llvm::formatv("{0} of {1}, {2}", region.index, nameOf(region.op.get()),
                       counted(region.op.context().lists.size(&region.get()), "block"));
}

std::string describe(const BlockRef &block) {
  return llvm::formatv("({0}) in {1}, {2}", typeList(block->getArgumentTypes()),
                       nameOf(block->getParentOp()), contentsOf(block));
}

std::string describe(const ValueRef &ref) {
  Value value = ref.get();
  auto argument = dyn_cast<BlockArgument>(value);
  unsigned number = argument ? argument.getArgNumber() : cast<OpResult>(value).getResultNumber();
  return llvm::formatv("{0} {1} {2}: {3}", number, argument ? "in" : "of", nameOf(opAround(value)),
                       typeList(value.getType()));
}

std::string describe(const Position &position) {
  return position.before ? "before " + nameOf(position.before.get())
                         : "at the end of a block in " + nameOf(position.block->getParentOp());
}

/// An item of a list, more briefly than by itself.
std::string brief(nb::handle item) {
  if (const OpRef *op = asOp(item))
    return nameOf(op->get());
  if (const ValueRef *value = asValue(item))
    return typeList(value->get().getType());
  if (const BlockRef *block = asBlock(item))
    return counted(block->context().lists.size(block->get()), "op");
  if (const auto *region = payloadIf<RegionRef>(item, classes.region))
    return counted(region->op.context().lists.size(&region->get()), "block");
  // A named attribute, or whatever a user's caster has made of a value.
  return nb::str(nb::getattr(item, "name", item.type().attr("__name__"))).c_str();
}

std::string describeList(nb::handle list) {
  size_t size = nb::len(list);
  return llvm::formatv("of {0}: [{1}]", size,
                       listed(size, [&](size_t index) { return brief(list[nb::int_(index)]); }));
}

void addRepr(nb::handle cls, std::string (*contents)(nb::handle)) {
  Class(reinterpret_cast<PyTypeObject *>(cls.ptr())).method("__repr__", [=](nb::handle self) {
    if (!nb::isinstance(self, cls))
      throwWrongType("self", nb::type_name(cls).c_str(), self);
    std::string text = nb::str(self.type().attr("__name__")).c_str();
    try {
      text += " " + contents(self);
    } catch (const Error &error) {
      text += ": " + error.text().str();
    } catch (const nb::python_error &error) {
      if (!error.matches(PyExc_RuntimeError) && !error.matches(PyExc_IndexError))
        throw;
      text += std::string(": ") + nb::str(error.value()).c_str();
    }
    llvm::replace(text, '\n', ' ');
    return Text{"<" + text + ">"};
  });
}

template <typename Payload>
void addRepr(PyTypeObject *cls) {
  addRepr(reinterpret_cast<PyObject *>(cls),
          [](nb::handle self) { return describe(payloadOf<Payload>(self)); });
}

} // namespace

void bindReprs(nb::module_ &ir) {
  addRepr<OpRef>(classes.operationBase);
  addRepr<ModuleRef>(classes.module);
  addRepr<RegionRef>(classes.region);
  addRepr<BlockRef>(classes.block);
  addRepr<ValueRef>(classes.value);
  addRepr<Position>(classes.insertionPoint);
  for (const char *name : {"OperationList", "BlockList", "RegionSequence", "OpOperandList",
                           "OpResultList", "BlockArgumentList", "OpSuccessors", "BlockSuccessors",
                           "BlockPredecessors", "OpAttributeMap"})
    addRepr(ir.attr(name), describeList);
}

} // namespace keel
