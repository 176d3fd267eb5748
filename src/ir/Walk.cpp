// Walks whose callback may erase and move any op. An op that is taken away before its turn is not
// visited, and neither is its inside.

#include "context/Registry.h"
#include "ir/Bindings.h"
#include "ir/Handles.h"
#include "lifetime/Cursor.h"
#include "python/Enums.h"

using namespace mlir;

namespace keel {
namespace {

enum class Step { Advance, Interrupt, Skip };

using Visitor = llvm::function_ref<WalkResult(const OpRef &)>;

WalkResult walkOp(const OpRef &op, WalkOrder order, Visitor visit, unsigned depth);

WalkResult walkRegions(const OpRef &op, WalkOrder order, Visitor visit, unsigned depth) {
  // A callback that keeps wrapping ops, or a pass, can go past the limit that edits keep to.
  if (depth > 2 * maxRegionDepth)
    throwValueError("regions nest more than {0} levels deep", maxRegionDepth);
  for (unsigned index = 0; op.isAlive() && index < op->getNumRegions(); ++index) {
    BlockCursor blocks({op, index});
    while (BlockRef block = op.isAlive() ? blocks.next() : BlockRef()) {
      OpCursor ops(block);
      while (OpRef nested = block.isAlive() ? ops.next() : OpRef())
        if (walkOp(nested, order, visit, depth + 1).wasInterrupted())
          return WalkResult::interrupt();
    }
  }
  return WalkResult::advance();
}

WalkResult walkOp(const OpRef &op, WalkOrder order, Visitor visit, unsigned depth) {
  bool hasRegions = op->getNumRegions() != 0;
  if (order == WalkOrder::PreOrder) {
    WalkResult result = visit(op);
    if (result.wasInterrupted() || result.wasSkipped() || !hasRegions)
      return result;
    return walkRegions(op, order, visit, depth);
  }
  if (hasRegions && walkRegions(op, order, visit, depth).wasInterrupted())
    return WalkResult::interrupt();
  return op.isAlive() ? visit(op) : WalkResult::advance();
}

using Callback = Annotated<"collections.abc.Callable[[mlir.ir.Operation], mlir.ir.WalkResult]">;

using OpClass = Annotated<"type[mlir.ir.OpView]">;

/// Accepts the ops that come back as instances of a class, or with None all.
class ClassFilter {
public:
  explicit ClassFilter(const OpClass &opClass) : wanted(opClass.object) {
    if (!wanted.is_none() && !(wanted.is_type() && PyType_IsSubtype(type(), classes.opView)))
      throwTypeError("op_class must be a subclass of OpView, not {0}", nb::repr(wanted).c_str());
  }

  /// May import a module.
  bool accepts(const OpRef &op) const {
    return wanted.is_none() || PyType_IsSubtype(opClassFor(Context::of(op), op->getName()), type());
  }

private:
  PyTypeObject *type() const { return reinterpret_cast<PyTypeObject *>(wanted.ptr()); }

  nb::handle wanted;
};

SmallVector<OpRef> opsOfType(const OpOrModule &root, const OpClass &opClass) {
  ClassFilter filter(opClass);
  SmallVector<OpRef> found;
  auto visit = [&](const OpRef &op) {
    if (filter.accepts(op))
      found.push_back(op);
    return WalkResult::advance();
  };
  walkOp(root.op, WalkOrder::PostOrder, visit, 0);
  return found;
}

std::optional<OpRef> parentOfType(OpRef op, const OpClass &opClass) {
  ClassFilter filter(opClass);
  while (Operation *parent = op->getParentOp())
    if (op = OpRef(parent, op.tree()); filter.accepts(op))
      return op;
  return std::nullopt;
}

void walkFromPython(const OpRef &self, const Callback &callback, WalkOrder order,
                    const OpClass &opClass) {
  ClassFilter filter(opClass);
  nb::object advance = nb::cast(Step::Advance);
  auto visit = [&](const OpRef &op) {
    if (!filter.accepts(op))
      return WalkResult::advance();
    nb::object result =
        stealOrThrow(PyObject_CallOneArg(callback.object.ptr(), wrap(AsOperation{op}).ptr()));
    if (result.is(advance))
      return WalkResult::advance();
    if (PyLong_CheckExact(result.ptr()))
      result = advance.type()(result);
    Step step = fromPython<Step>(result, "the callback's result", "a WalkResult");
    return step == Step::Skip ? WalkResult::skip() : WalkResult(success(step == Step::Advance));
  };
  walkOp(self, order, visit, 0);
}

} // namespace

void bindWalk(nb::module_ &ir) {
  nb::enum_<WalkOrder>(ir, "WalkOrder")
      .value("PRE_ORDER", WalkOrder::PreOrder)
      .value("POST_ORDER", WalkOrder::PostOrder);
  nb::enum_<Step>(ir, "WalkResult")
      .value("ADVANCE", Step::Advance)
      .value("INTERRUPT", Step::Interrupt)
      .value("SKIP", Step::Skip)
      .attr("__class__") = quickEnumType();

  Class(classes.operationBase)
      .method("walk", walkFromPython, nb::arg("callback"),
              nb::arg("walk_order") = WalkOrder::PostOrder, nb::arg("op_class") = nb::none(),
              "Calls `callback` on this op and each op in it, or only on those of `op_class`. The "
              "callback may erase or move any op.");
  ir.def("get_ops_of_type", opsOfType, nb::arg("root"), nb::arg("op_class") = nb::none(),
         "`root` and the ops in it that are of `op_class`, in post-order.")
      .def("get_parent_of_type", parentOfType, nb::arg("op"), nb::arg("op_class"),
           "The nearest op around `op` that is of `op_class`, or None.");
}

} // namespace keel
