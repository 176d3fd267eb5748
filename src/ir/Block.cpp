// ir.Region and ir.Block.

#include "ir/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ir/LinkedLists.h"

using namespace mlir;

namespace keel {
namespace {

template <typename Handle>
PyObject *compare(PyObject *self, PyObject *other, int operation) {
  if (!PyObject_TypeCheck(other, classOf<Handle>))
    Py_RETURN_NOTIMPLEMENTED;
  return equalityResult(payloadOf<Handle>(self) == payloadOf<Handle>(other), operation);
}

Py_hash_t hashBlock(PyObject *self) { return hashAddress(payloadOf<BlockRef>(self).address()); }

Py_hash_t hashRegion(PyObject *self) {
  const auto &region = payloadOf<RegionRef>(self);
  return hashAddress(region.op.address()) + region.index;
}

/// `(*arg_types, arg_locs=None)`. nanobind takes longer to gather such arguments than MLIR takes to
/// make the block.
template <bool after>
PyObject *createBeside(PyObject *self, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
  return slotBarrier(after ? "Block.create_after" : "Block.create_before", [&] {
    nb::handle locations = readArgumentLocations(args + count, keywords);
    const auto &block = payloadOf<BlockRef>(self);
    return wrap(createBlockFrom(
        Context::of(block), {args, static_cast<size_t>(count)}, locations,
        [&] { return regionOf(block); },
        [&] { return after ? block->getNextNode() : block.get(); }));
  });
}

template <bool after>
PyMethodDef besideMethod(const char *name, const char *doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(createBeside<after>)),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

BlockRef createAtStart(const RegionRef &region,
                       const Annotated<"collections.abc.Iterable[mlir.ir.Type]"> &types,
                       const Annotated<"collections.abc.Iterable[mlir.ir.Location]"> &locations) {
  nb::tuple items = itemsOf(types.object, "arg_types");
  return createBlockFrom(
      Context::of(region.op), {PySequence_Fast_ITEMS(items.ptr()), items.size()}, locations.object,
      [&] { return region; },
      [&] { return region.get().empty() ? nullptr : &region.get().front(); });
}

void addEdits(Class &cls) {
  cls.method(
         "append", [](const BlockRef &self, const OpRef &op) { moveOp(op, {self, {}}); },
         nb::arg("operation"), "Moves an op here from wherever it is.")
      .method("append_to", moveBlockToEnd, nb::arg("region"), "Moves the block to a region's end.")
      .method(
          "add_argument",
          [](const BlockRef &self, Type type, Location location) {
            Context &context = Context::of(self);
            return Annotated<"mlir.ir.BlockArgument">{
                wrap(addArgument(self, context.own(type, "type"), context.own(location, "loc")))};
          },
          nb::arg("type"), nb::arg("loc"))
      .method(
          "erase_argument",
          [](const BlockRef &self, Py_ssize_t index) {
            eraseArgument(self, checkIndex(index, self->getNumArguments()));
          },
          nb::arg("index"), "Raises ValueError if the argument is still used.");
}

} // namespace

nb::handle readArgumentLocations(PyObject *const *values, PyObject *keywords) {
  nb::handle locations = nb::none();
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    if (PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, i), "arg_locs") != 0)
      throwTypeError("the only keyword argument is arg_locs");
    locations = values[i];
  }
  return locations;
}

[[gnu::flatten]] BlockRef createBlockFrom(Context &context, ArrayRef<PyObject *> typeObjects,
                                          nb::handle locationObjects,
                                          llvm::function_ref<RegionRef()> findRegion,
                                          llvm::function_ref<Block *()> findBefore) {
  SmallVector<Type> types;
  for (nb::handle item : typeObjects)
    types.push_back(context.own(fromPython<Type>(item, "an argument's type", "a Type"), "a type"));

  SmallVector<Location> locations;
  if (!locationObjects.is_none()) {
    for (nb::handle item : itemsOf(locationObjects, "arg_locs"))
      locations.push_back(context.own(
          fromPython<Location>(item, "an argument's location", "a Location"), "a location"));
    if (locations.size() != types.size())
      throwValueError("Expected {0} locations, got: {1}", types.size(), locations.size());
  } else if (!types.empty()) {
    locations.assign(types.size(),
                     context.own(resolveLocation(nb::none(), &context), "the current location"));
  }

  RegionRef region = findRegion();
  return createBlock(region, findBefore(), types, locations);
}

void bindBlock(nb::module_ &ir) {
  classes.region = Class::create<RegionRef>(
                       ir, "Region",
                       {.doc = "A list of blocks inside an op.",
                        .slots = {slot(Py_tp_richcompare, compare<RegionRef>),
                                  slot(Py_tp_hash, hashRegion), slot(Py_tp_iter, iterateBlocks)}})
                       .property("owner", [](Self<RegionRef> self) { return self->op; })
                       .pointer();

  static PyMethodDef methods[] = {
      besideMethod<false>(
          "create_before",
          "create_before($self, *arg_types, arg_locs=None)\n--\n\nMakes a block before this one."),
      besideMethod<true>(
          "create_after",
          "create_after($self, *arg_types, arg_locs=None)\n--\n\nMakes a block after this one."),
      {}};
  Class cls = Class::create<BlockRef>(ir, "Block",
                                      {.doc = "A list of ops, with arguments.",
                                       .slots = {slot(Py_tp_richcompare, compare<BlockRef>),
                                                 slot(Py_tp_hash, hashBlock),
                                                 slot(Py_tp_iter, iterateOps),
                                                 {Py_tp_methods, methods}}});
  classes.block = cls.pointer();
  cls.property("owner", [](const BlockRef &self) { return regionOf(self).op; })
      .property("region", regionOf)
      .property("_CAPIPtr", [](const BlockRef &self) {
        Block *block = self.get();
        self.context().noteSharedWithC();
        return makeCapsule(block, "mlir.ir.Block._CAPIPtr");
      });
  cls.staticMethod("create_at_start", createAtStart, nb::arg("parent"),
                   nb::arg("arg_types") = nb::tuple(), nb::arg("arg_locs") = nb::none(),
                   "Makes the new first block of a region.");
  addEdits(cls);
}

} // namespace keel
