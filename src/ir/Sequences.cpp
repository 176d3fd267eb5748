// The lists that MLIR keeps as arrays: operands, results, regions, successors and block arguments.

#include "ir/Bindings.h"
#include "ir/FastPath.h"
#include "ir/Handles.h"
#include "lifetime/UseCursor.h"
#include "python/RawProperty.h"
#include "python/Sequence.h"

using namespace mlir;

namespace keel {
namespace {

// Each kind of list says what owns it, how long it is and what lies at an index.

struct Operands {
  using Owner = OpRef;
  static constexpr const char *name = "OpOperandList";
  static size_t size(const OpRef &op) { return op->getNumOperands(); }
  static ValueRef at(const OpRef &op, size_t index) {
    return ValueRef::reached(op->getOperand(index), op.tree());
  }
  static ValueRef read(nb::handle value) { return toValue(value, "the value"); }
  static void set(const OpRef &op, size_t index, const ValueRef &value) {
    setOperand(op, index, value);
  }
};

struct Uses {
  using Owner = OpRef;
  static constexpr const char *name = "OpOperands";
  static size_t size(const OpRef &op) { return op->getNumOperands(); }
  static Use at(const OpRef &op, size_t index) {
    return {op, static_cast<unsigned>(index), op->getNumOperands()};
  }
};

nb::object wrap(Use use) { return instantiate(classOf<Use>, std::move(use)); }

struct Results {
  using Owner = OpRef;
  static constexpr const char *name = "OpResultList";
  static size_t size(const OpRef &op) { return op->getNumResults(); }
  static ValueRef at(const OpRef &op, size_t index) { return ValueRef::result(op, index); }
};

struct Regions {
  using Owner = OpRef;
  static constexpr const char *name = "RegionSequence";
  static size_t size(const OpRef &op) { return op->getNumRegions(); }
  static RegionRef at(const OpRef &op, size_t index) { return {op, static_cast<unsigned>(index)}; }
};

/// A block that was read from a branch. Programs rely on its `owner` being that branch, as it is
/// upstream.
struct SuccessorBlock : BlockRef {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.Block");
  OpRef branch;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  int traverse(visitproc visit, void *arg) const {
    int result = BlockRef::traverse(visit, arg);
    return result ? result : branch.traverse(visit, arg);
  }
};

nb::object wrap(SuccessorBlock block) {
  return instantiate(classOf<SuccessorBlock>, std::move(block));
}
using keel::wrap;

struct OpSuccessors {
  using Owner = OpRef;
  static constexpr const char *name = "OpSuccessors";
  static size_t size(const OpRef &op) { return op->getNumSuccessors(); }
  static SuccessorBlock at(const OpRef &op, size_t index) {
    return {BlockRef::reached(op->getSuccessor(index), op.tree()), op};
  }
  static BlockRef read(nb::handle block) {
    return fromPython<BlockRef>(block, "the value", "a Block");
  }
  static void set(const OpRef &op, size_t index, const BlockRef &block) {
    setSuccessor(op, index, block);
  }
};

struct Arguments {
  using Owner = BlockRef;
  static constexpr const char *name = "BlockArgumentList";
  static size_t size(const BlockRef &block) { return block->getNumArguments(); }
  static ValueRef at(const BlockRef &block, size_t index) {
    return {block->getArgument(index), block.tree()};
  }
};

struct BlockSuccessors {
  using Owner = BlockRef;
  static constexpr const char *name = "BlockSuccessors";
  static size_t size(const BlockRef &block) { return block->getNumSuccessors(); }
  static BlockRef at(const BlockRef &block, size_t index) {
    return BlockRef::reached(block->getSuccessor(index), block.tree());
  }
};

struct BlockPredecessors {
  using Owner = BlockRef;
  static constexpr const char *name = "BlockPredecessors";
  /// A branch that is detached lies in no block.
  static auto blocks(const BlockRef &block) {
    return llvm::make_filter_range(block->getPredecessors(), [](Block *from) { return from; });
  }
  static size_t size(const BlockRef &block) { return llvm::range_size(blocks(block)); }
  static BlockRef at(const BlockRef &block, size_t index) {
    return BlockRef::reached(*std::next(blocks(block).begin(), index), block.tree());
  }
  /// It is a linked list, so a loop over it gets a copy.
  static SmallVector<BlockRef> copy(const BlockRef &block) {
    SmallVector<BlockRef> all;
    for (Block *from : blocks(block))
      all.push_back(BlockRef::reached(from, block.tree()));
    return all;
  }
};

/// A whole list, whose length follows the IR, or a slice of one.
template <typename Kind>
struct List {
  typename Kind::Owner owner;
  /// A negative length stands for the whole list.
  SliceBounds bounds;

  size_t size() const {
    size_t all = Kind::size(owner);
    return bounds.length < 0 ? all : bounds.length;
  }

  /// The place in the whole list of `index`, which is below size().
  size_t position(size_t index) const {
    size_t position = bounds.start + index * bounds.step;
    if (bounds.length >= 0 && position >= Kind::size(owner))
      throwIndexError("the list has shrunk since the slice was taken");
    return position;
  }

  auto at(size_t index) const { return Kind::at(owner, position(index)); }
  int traverse(visitproc visit, void *arg) const { return owner.traverse(visit, arg); }

  static nb::object make(const typename Kind::Owner &owner, SliceBounds bounds = {0, 1, -1}) {
    owner.get();
    return instantiate(classOf<List>, List{owner, bounds});
  }

  static Py_ssize_t length(PyObject *self) {
    return slotBarrier(Kind::name, [&]() -> Py_ssize_t { return payloadOf<List>(self).size(); });
  }

  static int isNonEmpty(PyObject *self) {
    return slotBarrier(Kind::name, [&]() -> int {
      const List &list = payloadOf<List>(self);
      if constexpr (requires { Kind::blocks; })
        if (list.bounds.length < 0)
          return !Kind::blocks(list.owner).empty();
      return list.size() != 0;
    });
  }

  [[gnu::flatten]] static PyObject *item(PyObject *self, Py_ssize_t index) {
    return slotBarrier(Kind::name, [&] {
      const List &list = payloadOf<List>(self);
      return wrap(list.at(checkIndex(index, list.size())));
    });
  }

  static PyObject *iterate(PyObject *self) {
    if constexpr (requires { Kind::copy; })
      if (const List &list = payloadOf<List>(self); list.bounds.length < 0)
        return slotBarrier(Kind::name, [&] { return nb::iter(toPython(Kind::copy(list.owner))); });
    return iterateByIndex(self);
  }

  static PyObject *subscript(PyObject *self, PyObject *key) {
    if (std::optional<int64_t> index = smallInt(key))
      return item(self, *index);
    return slotBarrier(Kind::name, [&] {
      const List &list = payloadOf<List>(self);
      auto which = readSubscript(key, [&] { return list.size(); });
      if (const size_t *index = std::get_if<size_t>(&which))
        return wrap(list.at(*index));
      auto [start, step, length] = std::get<SliceBounds>(which);
      return make(list.owner,
                  {list.bounds.start + start * list.bounds.step, step * list.bounds.step, length});
    });
  }

  static int assign(PyObject *self, PyObject *key, PyObject *value) {
    return slotBarrier(Kind::name, [&] {
      if (!value || PySlice_Check(key))
        throwTypeError("items can only be replaced, and one at a time");
      const List &list = payloadOf<List>(self);
      auto replacement = Kind::read(value);
      size_t index = std::get<size_t>(readSubscript(key, [&] { return list.size(); }));
      Kind::set(list.owner, list.position(index), replacement);
      return 0;
    });
  }
};

template <typename Kind>
Class bindList(nb::module_ &ir, const char *doc) {
  using Payload = List<Kind>;
  SmallVector<PyType_Slot> slots{
      slot(Py_sq_length, Payload::length),       slot(Py_sq_item, Payload::item),
      slot(Py_mp_subscript, Payload::subscript), slot(Py_nb_bool, Payload::isNonEmpty),
      slot(Py_tp_iter, Payload::iterate),        slot(Py_nb_add, concatenate)};
  if constexpr (requires { Kind::set; })
    slots.push_back(slot(Py_mp_ass_subscript, Payload::assign));
  Class cls = Class::create<Payload>(ir, Kind::name, {.doc = doc, .slots = slots});
  return makeSequence(cls);
}

template <typename Kind>
SmallVector<Type> typesOf(Self<List<Kind>> list) {
  SmallVector<Type> types;
  for (size_t i = 0, size = list->size(); i < size; ++i)
    types.push_back(list->at(i).get().getType());
  return types;
}

template <typename Kind>
bool appendIfList(nb::handle object, SmallVectorImpl<ValueRef> &values) {
  if (!Py_IS_TYPE(object.ptr(), classOf<List<Kind>>))
    return false;
  const auto &list = payloadOf<List<Kind>>(object);
  for (size_t i = 0, size = list.size(); i < size; ++i)
    values.push_back(list.at(i));
  return true;
}

bool appendIfValueList(nb::handle object, SmallVectorImpl<ValueRef> &values) {
  return appendIfList<Results>(object, values) || appendIfList<Arguments>(object, values) ||
         appendIfList<Operands>(object, values);
}

nb::object argumentsOf(const BlockRef &block) { return List<Arguments>::make(block); }

} // namespace

nb::object argumentList(const BlockRef &block, unsigned start) {
  Py_ssize_t length = std::max<Py_ssize_t>(Py_ssize_t(block->getNumArguments()) - start, 0);
  return List<Arguments>::make(block, {start, 1, length});
}
nb::object operandList(const OpRef &op, unsigned start, int length) {
  return List<Operands>::make(op, {start, 1, length});
}
nb::object resultList(const OpRef &op, unsigned start, int length) {
  return List<Results>::make(op, {start, 1, length});
}
nb::object regionList(const OpRef &op, unsigned start, int length) {
  return List<Regions>::make(op, {start, 1, length});
}
nb::object successorList(const OpRef &op, unsigned start, int length) {
  return List<OpSuccessors>::make(op, {start, 1, length});
}

ValueRef toValue(nb::handle object, const Twine &argument) {
  if (ValueRef value; readHandle(object, value))
    return value;
  if (object.is_none())
    throwValueError("{0} must be a Value, and cannot be None", argument.str());
  SmallVector<ValueRef> values;
  if (!appendIfList<Results>(object, values))
    throwWrongType(argument, "a Value or an op with one result", object);
  if (values.size() != 1)
    throwValueError("{0} must be one value, not {1} results", argument.str(), values.size());
  return values.front();
}

void appendValues(nb::handle object, const Twine &argument, SmallVectorImpl<ValueRef> &values) {
  if (const OpRef *op = asOp(object)) {
    for (unsigned i = 0, size = (*op)->getNumResults(); i < size; ++i)
      values.push_back(ValueRef::result(*op, i));
  } else if (!appendIfValueList(object, values)) {
    unsigned index = 0;
    for (nb::handle item : itemsOf(object, argument))
      values.push_back(toValue(item, argument + "[" + Twine(index++) + "]"));
  }
}

void bindSequences(nb::module_ &ir) {
  bindList<Operands>(ir, "The operands of an op.")
      .makeGeneric()
      .property("types", typesOf<Operands>);
  bindList<Uses>(ir, "The uses that an op makes of its operands.");
  Class(classes.operationBase).property("op_operands", [](const OpRef &self) {
    return Annotated<"mlir.ir.OpOperands">{List<Uses>::make(self)};
  });
  bindList<Results>(ir, "The results of an op.")
      .makeGeneric()
      .property("types", typesOf<Results>)
      .property("owner", [](Self<List<Results>> self) { return self->owner; });
  bindList<Regions>(ir, "The regions of an op.");
  // All these lists share one class of iterator.
  ir.attr("RegionIterator") = stealOrThrow(iterateByIndex(nb::tuple().ptr())).type();
  Class::create<SuccessorBlock>(nb::handle(), "Block", {.base = classes.block})
      .property("owner", [](Self<SuccessorBlock> self) {
        return self->branch.isAlive() ? self->branch : regionOf(*self).op;
      });
  bindList<OpSuccessors>(ir, "The blocks that an op branches to.");
  bindList<Arguments>(ir, "The arguments of a block.").property("types", typesOf<Arguments>);
  bindList<BlockSuccessors>(ir, "The blocks that a block branches to.");
  bindList<BlockPredecessors>(ir, "The blocks that branch to a block, once for each edge.");

  Class block(classes.block);
  addRawProperty<BlockRef, argumentsOf>(block, "Block.arguments")
      .property("successors",
                [](Self<BlockRef> self) {
                  return Annotated<"mlir.ir.BlockSuccessors">{List<BlockSuccessors>::make(*self)};
                })
      .property("predecessors", [](Self<BlockRef> self) {
        return Annotated<"mlir.ir.BlockPredecessors">{List<BlockPredecessors>::make(*self)};
      });
}

} // namespace keel
