// ir.InsertionPoint.

#include "ir/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ir/WithBlock.h"

using namespace mlir;

namespace keel {
namespace {

Position before(const BlockRef &block, Operation *op) {
  return {block, op ? OpRef(op, block.tree()) : OpRef()};
}

BlockRef blockOf(const OpRef &ref) { return {blockAround(ref.get()), ref.tree()}; }

Position atEnd(const BlockRef &block) { return block.get(), Position{block, {}}; }
Position beforeOp(const OpRef &op) { return {blockOf(op), op}; }

// `with InsertionPoint(block):` runs once for every block that is built, so its three calls skip
// nanobind's dispatch.

PyObject *construct(PyObject *, PyObject *const *args, size_t flaggedCount, PyObject *keywords) {
  return slotBarrier("InsertionPoint", [&] {
    Py_ssize_t count = PyVectorcall_NARGS(flaggedCount);
    if (count == 1 && !keywords)
      if (const BlockRef *block = asBlock(args[0]))
        return wrap(atEnd(*block));
    nb::object self = wrap(Position());
    stealOrThrow(
        PyObject_Vectorcall(nb::object(self.attr("__init__")).ptr(), args, count, keywords));
    return self;
  });
}

Context &contextOf(nb::handle self) { return Context::of(payloadOf<Position>(self).block); }

} // namespace

void bindInsertionPoint(nb::module_ &ir) {
  Class cls = Class::create<Position>(
      ir, "InsertionPoint",
      {.doc = "Where new ops go: the end of a block, or before an op.", .open = true});
  addWithBlock<"InsertionPoint", DefaultKind::InsertionPoint, contextOf>(cls);
  classes.insertionPoint = cls.pointer();
  cls.method(
         "__init__", [](Self<Position> self, const BlockRef &block) { *self = atEnd(block); },
         nb::arg("block"))
      .method(
          "__init__", [](Self<Position> self, const OpRef &op) { *self = beforeOp(op); },
          nb::arg("beforeOperation"))
      .staticProperty("current",
                      [] {
                        const nb::object &current = currentDefaults().insertionPoint;
                        if (!current)
                          throwValueError("No current InsertionPoint");
                        return Annotated<"mlir.ir.InsertionPoint">{current};
                      })
      .staticMethod(
          "at_block_begin",
          [](const BlockRef &block) {
            return before(block, block->empty() ? nullptr : &block->front());
          },
          nb::arg("block"))
      .staticMethod(
          "at_block_terminator",
          [](const BlockRef &block) {
            if (block->empty() || !block->back().hasTrait<OpTrait::IsTerminator>())
              throwValueError("Block has no terminator");
            return before(block, &block->back());
          },
          nb::arg("block"))
      .staticMethod(
          "after", [](const OpRef &op) { return before(blockOf(op), op->getNextNode()); },
          nb::arg("operation"))
      .method(
          "insert",
          [](const Position &self, const OpRef &op) {
            if (op->getBlock() || isModuleRoot(op))
              throwValueError("Attempt to insert operation that is already attached");
            checkNotAfterTerminator(self);
            moveOp(op, self);
          },
          nb::arg("operation"), "Inserts a detached op.")
      .property("block",
                [](const Position &self) {
                  return self.before.isAlive() && self.before->getBlock() ? blockOf(self.before)
                                                                          : atEnd(self.block).block;
                })
      .property(
          "ref_operation",
          [](const Position &self) {
            return self.before ? std::optional(AsOperation{self.before}) : std::nullopt;
          },
          "The op before which new ones go, or None at the end of a block.");
  // Subclasses do not inherit this.
  classes.insertionPoint->tp_vectorcall = construct;
}

} // namespace keel
