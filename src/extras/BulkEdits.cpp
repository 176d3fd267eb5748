// The bulk edits of ir.Block and ir.Region, and find_all.

#include "extras/Bindings.h"
#include "ir/Cloning.h"
#include "lifetime/BulkEdit.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace keel {
namespace {

using Ops = Annotated<"collections.abc.Iterable[mlir.ir._OperationBase]">;

void splice(const BlockRef &self, const Ops &objects, const std::optional<OpRef> &before) {
  SmallVector<OpRef> ops;
  for (nb::handle item : itemsOf(objects.object, "ops"))
    ops.push_back(fromPython<OpRef>(item, "each item of ops", "an op"));
  // An empty Ref would pass for None.
  if (before)
    before->get();
  spliceOps(self, ops, before.value_or(OpRef()));
}

void mergeInto(const BlockRef &self, const BlockRef &other, const ValuesArgument &values,
               const std::optional<OpRef> &before) {
  SmallVector<ValueRef> arguments = readValues(values.object, "arguments");
  if (before)
    before->get();
  mergeBlock(self, {other, before.value_or(OpRef())}, arguments);
}

void addOpName(nb::handle kind, llvm::StringSet<> &names) {
  nb::object name = nb::borrow(kind);
  if (PyType_Check(kind.ptr()))
    name = nb::getattr(kind, "OPERATION_NAME", nb::none());
  if (name.is_none() && !kind.is_none())
    throwTypeError("{0} is not the class of one kind of op", nb::type_name(kind).c_str());
  names.insert(fromPython<StringRef>(name, "a kind", "an op class or an op name"));
}

SmallVector<OpRef> findAll(const OpOrModule &self, nb::handle kind, const nb::args &kinds) {
  llvm::StringSet<> names;
  addOpName(kind, names);
  for (nb::handle other : kinds)
    addOpName(other, names);

  SmallVector<OpRef> found;
  llvm::SmallDenseMap<OperationName, bool, 32> isWanted;
  for (Region &region : self.op->getRegions())
    region.walk<WalkOrder::PreOrder>([&](Operation *op) {
      auto [entry, isNew] = isWanted.try_emplace(op->getName());
      if (isNew)
        entry->second = names.contains(op->getName().getStringRef());
      if (entry->second)
        found.emplace_back(op, self.op.tree());
    });
  for (OperationName name : llvm::make_first_range(isWanted))
    names.erase(name.getStringRef());
  for (StringRef name : names.keys())
    Context::of(self.op).checkOpCanExist(name, "a kind");
  return found;
}

} // namespace

void bindBulkEdits() {
  Class(classes.block)
      .method("splice", splice, nb::arg("ops"), nb::arg("before") = nb::none(),
              "Moves ops here from wherever they are, before `before` or else to the end.")
      .method("split_before", splitBlock, nb::arg("op"),
              "Moves `op` and all after it to a new block after this one, and returns that.")
      .method("merge_into", mergeInto, nb::arg("other"), nb::arg("arguments") = nb::tuple(),
              nb::kw_only(), nb::arg("before") = nb::none(),
              "Moves the ops into `other`, before `before` or else to the end, with `arguments` in "
              "the place of this block's own, and erases this block.")
      .method("move_to", moveBlockTo, nb::arg("destination"),
              "Moves the block to the end of a region, or before another block.")
      .method("clone", cloneBlockWith, nb::arg("destination") = nb::none(), nb::kw_only(),
              mappingArg(),
              "Copies the block to the end of a region, before another block, or else after "
              "itself. Arguments that are in `mapping` are left out.")
      .method("erase", eraseBlock,
              "Destroys the block and all in it. Raises ValueError if any of that is still used.");

  Class(classes.region)
      .method("move_to", moveRegionTo, nb::arg("destination"),
              "Moves all blocks to the end of another region, or before a block.")
      .method(
          "clone", cloneRegionWith, nb::arg("destination"), nb::kw_only(), mappingArg(),
          "Copies all blocks to the end of a region, or before a block, and returns the copies. "
          "Arguments of the first that are in `mapping` are left out.");

  for (PyTypeObject *cls : {classes.operationBase, classes.module})
    Class(cls).method("find_all", findAll, nb::arg("kind"), nb::arg("kinds"),
                      "The ops inside that have one of these classes or names, in printed order.");
}

} // namespace keel
