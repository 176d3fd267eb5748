#include "ir/LinkedLists.h"

#include "ir/Bindings.h"
#include "lifetime/Cursor.h"
#include "python/Sequence.h"

using namespace mlir;

namespace keel {
namespace {

struct Ops {
  using Owner = BlockRef;
  using Node = Operation;
  using NodeRef = OpRef;
  static constexpr const char *name = "OperationList", *iteratorName = "OperationIterator";
  static auto &nodes(const BlockRef &block) { return block->getOperations(); }
  static Block *list(const BlockRef &block) { return block.get(); }
  static const Ref &ref(const BlockRef &block) { return block; }
};

struct Blocks {
  using Owner = RegionRef;
  using Node = Block;
  using NodeRef = BlockRef;
  static constexpr const char *name = "BlockList", *iteratorName = "BlockIterator";
  static auto &nodes(const RegionRef &region) { return region.get().getBlocks(); }
  static Region *list(const RegionRef &region) { return &region.get(); }
  static const Ref &ref(const RegionRef &region) { return region.op; }
};

template <typename Kind>
struct Iterator {
  using Cursor = ListCursor<typename Kind::Owner, typename Kind::NodeRef>;
  std::unique_ptr<Cursor> cursor;

  int traverse(visitproc visit, void *arg) const {
    return cursor ? cursor->traverse(visit, arg) : 0;
  }

  static PyObject *over(const typename Kind::Owner &owner) {
    return slotBarrier(Kind::name, [&] {
      return instantiate(classOf<Iterator>, Iterator{std::make_unique<Cursor>(owner)});
    });
  }

  static PyObject *next(PyObject *self) {
    return slotBarrier(Kind::iteratorName, [&] {
      auto node = payloadOf<Iterator>(self).cursor->next();
      return node ? wrap(std::move(node)) : nb::object();
    });
  }
};

template <typename Kind>
struct List {
  using Node = typename Kind::Node;
  using NodeRef = typename Kind::NodeRef;
  typename Kind::Owner owner;

  int traverse(visitproc visit, void *arg) const { return owner.traverse(visit, arg); }
  ListIndex &index() const { return Kind::ref(owner).context().lists; }
  size_t size() const { return index().size(Kind::list(owner)); }
  NodeRef refTo(Node *node) const { return {node, Kind::ref(owner).tree()}; }
  NodeRef at(size_t position) const { return refTo(index().at(Kind::list(owner), position)); }

  /// Finds a node near either end without counting the list, which a builder keeps changing.
  Node *nearAnEnd(Py_ssize_t index) const {
    constexpr Py_ssize_t near = 8;
    auto &nodes = Kind::nodes(owner);
    if (nodes.empty() || index < -near || index >= near)
      return nullptr;
    Node *node = index < 0 ? &nodes.back() : &nodes.front();
    for (; node && index > 0; --index)
      node = node->getNextNode();
    for (; node && index < -1; ++index)
      node = node->getPrevNode();
    return node;
  }

  static Py_ssize_t length(PyObject *self) {
    return slotBarrier(Kind::name, [&]() -> Py_ssize_t { return payloadOf<List>(self).size(); });
  }

  static int isNonEmpty(PyObject *self) {
    return slotBarrier(Kind::name,
                       [&]() -> int { return !Kind::nodes(payloadOf<List>(self).owner).empty(); });
  }

  static PyObject *item(PyObject *self, Py_ssize_t index) {
    return slotBarrier(Kind::name, [&] {
      const List &list = payloadOf<List>(self);
      Node *node = list.nearAnEnd(index);
      return wrap(node ? list.refTo(node) : list.at(checkIndex(index, list.size())));
    });
  }

  static PyObject *subscript(PyObject *self, PyObject *key) {
    if (PyLong_Check(key))
      return item(self, PyNumber_AsSsize_t(key, nullptr));
    return slotBarrier(Kind::name, [&] {
      const List &list = payloadOf<List>(self);
      auto which = readSubscript(key, [&] { return list.size(); });
      if (const size_t *index = std::get_if<size_t>(&which))
        return wrap(list.at(*index));
      return toPython(list.slice(std::get<SliceBounds>(which)));
    });
  }

  SmallVector<NodeRef> slice(SliceBounds bounds) const {
    SmallVector<NodeRef> chosen;
    if (bounds.length == 0)
      return chosen;
    auto node = index().at(Kind::list(owner), bounds.start)->getIterator();
    chosen.push_back(refTo(&*node));
    for (Py_ssize_t i = 1; i < bounds.length; ++i)
      chosen.push_back(refTo(&*(node = std::next(node, bounds.step))));
    return chosen;
  }

  static PyObject *iterate(PyObject *self) {
    return Iterator<Kind>::over(payloadOf<List>(self).owner);
  }
};

template <typename Kind>
Class bindList(nb::module_ &ir, const char *doc) {
  using Payload = List<Kind>;
  Class::create<Iterator<Kind>>(
      ir, Kind::iteratorName,
      {.slots = {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, Iterator<Kind>::next)}});
  Class cls = Class::create<Payload>(
      ir, Kind::name,
      {.doc = doc,
       .slots = {slot(Py_sq_length, Payload::length), slot(Py_sq_item, Payload::item),
                 slot(Py_mp_subscript, Payload::subscript), slot(Py_nb_bool, Payload::isNonEmpty),
                 slot(Py_tp_iter, Payload::iterate), slot(Py_nb_add, concatenate)}});
  // From a copy, so that the loop's body may erase and move nodes.
  cls.method("__reversed__", [](Self<Payload> self) {
    auto size = static_cast<Py_ssize_t>(self->size());
    using Element = std::conditional_t<std::is_same_v<Kind, Ops>, OpRef, BlockRef>;
    return nb::typed<nb::iterator, Element>(nb::iter(toPython(self->slice({size - 1, -1, size}))));
  });
  return makeSequence(cls);
}

template <typename Kind>
nb::object makeList(const typename Kind::Owner &owner) {
  owner.get();
  return instantiate(classOf<List<Kind>>, List<Kind>{owner});
}

PyObject *appendBlock(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
  return slotBarrier("BlockList.append", [&] {
    const RegionRef &region = payloadOf<List<Blocks>>(self).owner;
    return wrap(createBlockFrom(
        Context::of(region.op), {args, static_cast<size_t>(count)},
        readArgumentLocations(args + count, keywords), [&] { return region; },
        [] { return nullptr; }));
  });
}

} // namespace

PyObject *iterateOps(PyObject *block) { return Iterator<Ops>::over(payloadOf<BlockRef>(block)); }

PyObject *iterateBlocks(PyObject *region) {
  return Iterator<Blocks>::over(payloadOf<RegionRef>(region));
}

void bindLinkedLists(nb::module_ &ir) {
  bindList<Ops>(ir, "The ops of a block. A slice is a list.");
  static PyMethodDef append{
      "append", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(appendBlock)),
      METH_FASTCALL | METH_KEYWORDS,
      "append($self, *args, arg_locs=None)\n--\n\nAdds a block whose arguments have the given "
      "types, and returns it."};
  Class blocks = bindList<Blocks>(ir, "The blocks of a region. A slice is a list.");
  blocks.set("append", stealOrThrow(PyDescr_NewMethod(classOf<List<Blocks>>, &append)));

  Class(classes.block).property("operations", [](Self<BlockRef> self) {
    return Annotated<"mlir.ir.OperationList">{makeList<Ops>(*self)};
  });
  Class(classes.region).property("blocks", [](Self<RegionRef> self) {
    return Annotated<"mlir.ir.BlockList">{makeList<Blocks>(*self)};
  });
}

} // namespace keel
