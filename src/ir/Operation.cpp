// ir.Operation, ir.OpView and their common base.

#include "context/Boundary.h"
#include "context/Registry.h"
#include "context/Verify.h"
#include "ir/Bindings.h"
#include "ir/Cloning.h"
#include "ir/DefaultArguments.h"
#include "ir/Source.h"
#include "python/RawProperty.h"

#include <structmember.h>

using namespace mlir;

namespace keel {
namespace {

constexpr const char *capsuleName = "mlir.ir.Operation._CAPIPtr";

struct OpViewPayload {
  OpRef op;
  nb::object dictionary;
  PyObject *weakReferences;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(dictionary.ptr());
    return op.traverse(visit, arg);
  }
};

int clearOpView(PyObject *self) {
  nb::object dropped = std::move(payloadOf<OpViewPayload>(self).dictionary);
  return 0;
}

void deallocateOperation(PyObject *self) {
  if (const OpRef &op = payloadOf<OpRef>(self); op && op.getWatch().wrapper == self)
    op.getWatch().wrapper = nullptr;
  Class::deallocate<OpRef>(self);
}

PyObject *compare(PyObject *self, PyObject *other, int operation) {
  const OpRef *op = asOp(other);
  if (!op)
    Py_RETURN_NOTIMPLEMENTED;
  return equalityResult(payloadOf<OpRef>(self) == *op, operation);
}

Py_hash_t hash(PyObject *self) { return hashAddress(payloadOf<OpRef>(self).address()); }

/// The names of ops as Python strings, which are then compared and hashed quickly.
struct OpNames : Context::State {
  llvm::DenseMap<OperationName, nb::object> names;
};

nb::object nameOf(const OpRef &op) {
  OperationName name = op->getName();
  nb::object &cached = Context::of(op).state<OpNames>().names[name];
  if (!cached)
    cached = toPython(name.getStringRef());
  return cached;
}

ValueRef resultOf(const OpRef &ref) {
  Operation *op = ref.get();
  if (op->getNumResults() != 1)
    throwValueError("Cannot call .result on operation {0} which has {1} results", op->getName(),
                    op->getNumResults());
  return ValueRef::result(ref, 0);
}

template <auto list>
nb::object whole(const OpRef &op) {
  return list(op, 0, -1);
}

Operation *attached(const OpRef &ref) {
  Operation *op = ref.get();
  if (!op->getBlock())
    throwValueError("Detached operations have no parent");
  return op;
}

std::optional<AsOperation> parentOf(const OpRef &ref) {
  Operation *op = ref.get();
  if (!op->getBlock() && isModuleRoot(ref))
    return std::nullopt;
  Operation *parent = attached(ref)->getParentOp();
  if (!parent)
    return std::nullopt;
  return AsOperation{OpRef(parent, ref.tree())};
}

Position nextTo(const OpRef &self, const OpRef &other, bool after) {
  checkSameContext(self.context(), other, "other");
  Operation *neighbour = other.get();
  Block *block = blockAround(neighbour);
  Operation *before = after ? neighbour->getNextNode() : neighbour;
  return before ? Position{{}, OpRef(before, other.tree())} : Position{{block, other.tree()}, {}};
}

void addParts(Class &cls) {
  addRawProperty<OpRef, nameOf>(cls, "Operation.name");
  addRawProperty<OpRef, resultOf>(cls, "Operation.result", "The op's one result.");
  addRawProperty<OpRef, whole<operandList>>(cls, "Operation.operands");
  addRawProperty<OpRef, whole<resultList>>(cls, "Operation.results");
  addRawProperty<OpRef, whole<regionList>>(cls, "Operation.regions");
  addRawProperty<OpRef, whole<successorList>>(cls, "Operation.successors");
  cls.property("context",
               [](const OpRef &self) { return self.get(), contextObject(self.context()); })
      .mutableProperty(
          "location", [](const OpRef &self) { return self->getLoc(); },
          [](const OpRef &self, Location location) {
            Context::of(self).own(location, "the location");
            Modification modification(self);
            self->setLoc(location);
          })
      .property("parent", parentOf, "The op around this one; None for the op of a Module.")
      .property("attached",
                [](const OpRef &self) { return self->getBlock() || isModuleRoot(self); })
      .property("operation", [](const OpRef &self) { return AsOperation{self}; })
      .property("_CAPIPtr", [](const OpRef &self) {
        Operation *op = self.get();
        self.context().noteSharedWithC();
        return makeCapsule(op, capsuleName);
      });
}

void addEdits(Class &cls) {
  cls.method(
         "move_before",
         [](const OpRef &self, const OpRef &other) { moveOp(self, nextTo(self, other, false)); },
         nb::arg("other"))
      .method(
          "move_after",
          [](const OpRef &self, const OpRef &other) { moveOp(self, nextTo(self, other, true)); },
          nb::arg("other"))
      .method(
          "detach_from_parent",
          [](const OpRef &self) {
            if (!self->getBlock()) {
              // Not throwValueError(), which would put the name of the call before the text.
              PyErr_SetString(PyExc_ValueError, "Detached operation has no parent.");
              throw nb::python_error();
            }
            detachOp(self);
            return self;
          },
          "Takes the op out of its block, and returns it.")
      .method(
          "erase", [](const OpRef &self) { eraseOp(self); },
          "Destroys the op and all in it. Raises ValueError if any of that is still used.")
      .method(
          "clone", cloneOpWith, insertionPointArg(), nb::kw_only(), mappingArg(),
          "A deep copy, inserted at `ip` or the current insertion point. It uses what `mapping` "
          "holds for a value or block, and adds to it all that the op defines.")
      .method("_set_invalid", [](const OpRef &self) {
        Modification modification(self);
        self.getWatch().abandon("another extension");
      });
}

void addQueries(Class &cls) {
  cls.method(
         "verify",
         [](const OpRef &self) {
           Boundary call(Context::of(self));
           call.finish(isValid(call, self), "Verification failed");
           return true;
         },
         "Returns True, or raises MLIRError.")
      .method(
          "is_before_in_block",
          [](const OpRef &self, const OpRef &other) {
            checkSameContext(self.context(), other, "other");
            if (!self->getBlock() || self->getBlock() != other->getBlock())
              throwValueError("the two ops are not in the same block");
            return self->isBeforeInBlock(other.get());
          },
          nb::arg("other"));
}

OpRef parseOp(StringRef source, StringRef sourceName, DefaultContext context) {
  return parseSource(*context, source, sourceName, /*asModule=*/false);
}

void bindOperationClass(nb::module_ &ir) {
  Class cls = Class::create<OpRef>(ir, "Operation",
                                   {.doc = "An op of any kind.",
                                    .base = classes.operationBase,
                                    .slots = {slot(Py_tp_dealloc, deallocateOperation)}});
  classes.operation = cls.pointer();
  cls.property(
         "opview", [](const OpRef &self) { return self; }, "The op as its dialect's class.")
      .property("block",
                [](const OpRef &self) { return BlockRef(attached(self)->getBlock(), self.tree()); })
      .staticMethod(
          "parse",
          [](const SourceText &source, StringRef sourceName, DefaultContext context) {
            return parseOp(textOf(source), sourceName, context);
          },
          nb::arg("source"), nb::kw_only(), nb::arg("source_name") = "", contextArg(),
          "Parses one op from text or bytecode.")
      .method(
          "replace_uses_of_with",
          [](const OpRef &self, const ValueRef &old, const ValueRef &replacement) {
            checkSameContext(self.context(), old, "of");
            checkSameContext(self.context(), replacement, "the replacement");
            replacement.get();
            for (unsigned index : llvm::seq(self->getNumOperands()))
              if (self->getOperand(index) == old.get())
                setOperand(self, index, replacement);
          },
          nb::arg("of"), nb::arg("with_"), "Replaces `of` wherever it is an operand of this op.")
      .staticMethod("_CAPICreate", [](nb::handle capsule) {
        auto *op = static_cast<Operation *>(capsulePointer(capsule, capsuleName));
        nb::object context = Context::wrapForeign(op->getContext(), /*takeOwnership=*/false);
        Context::of(op->getContext()).noteSharedWithC();
        return AsOperation{OpRef(op, Context::of(op->getContext()))};
      });
}

void bindOpViewClass(nb::module_ &ir) {
  using Layout = Instance<OpViewPayload>;
  static PyMemberDef members[] = {
      {"__dictoffset__", T_PYSSIZET, sizeof(Layout) - 2 * sizeof(void *), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, sizeof(Layout) - sizeof(void *), READONLY, nullptr},
      {}};
  static PyGetSetDef dictionary[] = {
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}, {}};
  Class cls = Class::create<OpViewPayload>(ir, "OpView",
                                           {.doc = "The base of the classes of dialects' ops.",
                                            .base = classes.operationBase,
                                            .open = true,
                                            .slots = {slot(Py_tp_clear, clearOpView),
                                                      {Py_tp_members, members},
                                                      {Py_tp_getset, dictionary}}});
  classes.opView = cls.pointer();
  cls.method(
         "__init__", [](Self<OpViewPayload> self, const OpRef &op) { op.get(), self->op = op; },
         nb::arg("operation"))
      .property("opview",
                [](Self<OpViewPayload> self) { return SelfObject{nb::borrow(self.object)}; })
      .classMethod(
          "parse",
          [](const nb::type_object &cls, const SourceText &source, StringRef sourceName,
             DefaultContext context) {
            auto *type = reinterpret_cast<PyTypeObject *>(cls.ptr());
            if (!PyType_IsSubtype(type, classes.opView))
              throwWrongType("cls", "a subclass of OpView", cls);
            std::string expected = nb::str(cls.attr("OPERATION_NAME")).c_str();
            OpRef op = parseOp(textOf(source), sourceName, context);
            if (StringRef found = op->getName().getStringRef(); found != expected)
              Boundary(Context::of(op))
                  .fail("Expected a '" + expected + "' op, got: '" + found + "'");
            return SelfObject{wrapAs(type, op)};
          },
          nb::arg("cls"), nb::arg("source"), nb::kw_only(), nb::arg("source_name") = "",
          contextArg(), "Parses one op of this class from text or bytecode.");
}

} // namespace

[[gnu::flatten]] nb::object wrap(AsOperation value) {
  Watch &watch = value.op.getWatch();
  if (!watch.wrapper) {
    nb::object created = instantiate(classes.operation, std::move(value.op));
    // The allocation may have run code that made another.
    if (!watch.wrapper) {
      watch.wrapper = created.ptr();
      return created;
    }
  }
  return nb::borrow(watch.wrapper);
}

[[gnu::flatten]] nb::object wrap(OpRef op) {
  PyTypeObject *cls = opClassFor(Context::of(op), op->getName());
  return wrapAs(cls, std::move(op));
}

nb::object wrapAs(PyTypeObject *cls, OpRef op) {
  return instantiate(cls, OpViewPayload{std::move(op), {}, nullptr});
}

void bindOperation(nb::module_ &ir) {
  Class base =
      Class::create<OpRef>(ir, "_OperationBase",
                           {.doc = "What Operation and OpView share.",
                            .open = true,
                            .slots = {slot(Py_tp_richcompare, compare), slot(Py_tp_hash, hash)}});
  classes.operationBase = base.pointer();
  addParts(base);
  addEdits(base);
  addQueries(base);
  bindOperationClass(ir);
  bindOpViewClass(ir);
}

} // namespace keel
