// ir.Value, its two kinds, and ir.OpOperand.

#include "ir/Bindings.h"
#include "ir/Casters.h"
#include "ir/Cloning.h"
#include "lifetime/BulkEdit.h"
#include "lifetime/UseCursor.h"
#include "python/RawProperty.h"

using namespace mlir;

namespace keel {
namespace {

constexpr const char *capsuleName = "mlir.ir.Value._CAPIPtr";

struct UseIterator {
  std::unique_ptr<UseCursor> cursor;

  int traverse(visitproc visit, void *arg) const {
    return cursor ? cursor->traverse(visit, arg) : 0;
  }

  static PyObject *next(PyObject *self) {
    return slotBarrier("Value.uses", [&] {
      std::optional<Use> use = payloadOf<UseIterator>(self).cursor->next();
      return use ? instantiate(classOf<Use>, std::move(*use)) : nb::object();
    });
  }

  static int hasNext(PyObject *self) {
    return slotBarrier("Value.uses",
                       [&]() -> int { return payloadOf<UseIterator>(self).cursor->hasNext(); });
  }
};

Annotated<"mlir.ir.OpOperandIterator"> usesOf(const ValueRef &value) {
  if (value.tree().hasCrossTreeUses)
    sweepOrphansIfDue(value.context());
  return {instantiate(classOf<UseIterator>, UseIterator{std::make_unique<UseCursor>(value)})};
}

template <typename Payload>
PyObject *compare(PyObject *self, PyObject *other, int operation) {
  const auto *payload = payloadIf<Payload>(other, classOf<Payload>);
  if (!payload)
    Py_RETURN_NOTIMPLEMENTED;
  return equalityResult(payloadOf<Payload>(self) == *payload, operation);
}

Py_hash_t hashValue(PyObject *self) { return hashAddress(payloadOf<ValueRef>(self).address()); }

Py_hash_t hashUse(PyObject *self) {
  const auto &use = payloadOf<Use>(self);
  return hashAddress(use.user.address()) + use.index;
}

BlockArgument asArgument(const ValueRef &ref) {
  auto argument = dyn_cast<BlockArgument>(ref.get());
  if (!argument)
    throwValueError("Cannot cast value to BlockArgument (it is an OpResult)");
  return argument;
}

OpResult asResult(const ValueRef &ref) {
  auto result = dyn_cast<OpResult>(ref.get());
  if (!result)
    throwValueError("Cannot cast value to OpResult (it is a BlockArgument)");
  return result;
}

Type typeOf(const ValueRef &value) { return value.get().getType(); }

nb::object ownerObject(const ValueRef &ref) {
  if (auto argument = dyn_cast<BlockArgument>(ref.get()))
    return wrap(BlockRef(argument.getOwner(), ref.tree()));
  return wrap(ref.definingOp());
}

void replaceUsesExcept(const ValueRef &self, const ValueRef &replacement,
                       const std::variant<OpRef, SmallVector<OpRef>> &exceptions) {
  const auto *one = std::get_if<OpRef>(&exceptions);
  llvm::SmallPtrSet<Operation *, 4> kept;
  for (const OpRef &op :
       one ? ArrayRef(*one) : ArrayRef(std::get<SmallVector<OpRef>>(exceptions))) {
    checkSameContext(self.context(), op, "an exception");
    kept.insert(op.get());
  }
  replaceUses(self, replacement, [&](Operation *user) { return !kept.contains(user); });
}

template <auto check>
Class &addConstructor(Class &cls) {
  return cls.method(
      "__init__",
      [](Self<ValueRef> self, const ValueRef &value) {
        std::invoke(check, value);
        *self = value;
      },
      nb::arg("value"));
}

void bindValueClass(nb::module_ &ir) {
  Class cls = Class::create<ValueRef>(
      ir, "Value",
      {.doc = "The result of an op, or an argument of a block.",
       .open = true,
       .slots = {slot(Py_tp_richcompare, compare<ValueRef>), slot(Py_tp_hash, hashValue)}});
  cls.makeGeneric();
  classes.value = cls.pointer();
  addRawProperty<ValueRef, typeOf>(cls, "Value.type");
  addRawProperty<ValueRef, ownerObject>(cls, "Value.owner",
                                        "The op of a result, or the block of an argument.");
  addConstructor<&ValueRef::get>(cls)
      .property("location", [](Self<ValueRef> self) { return self->get().getLoc(); })
      .property("context",
                [](Self<ValueRef> self) { return self->get(), contextObject(self->context()); })

      .property("uses", usesOf)
      .method(
          "set_type",
          [](const ValueRef &self, Type type) {
            setType(self, Context::of(self).own(type, "type"));
          },
          nb::arg("type"))
      .method(
          "replace_all_uses_with",
          [](const ValueRef &self, const ValueRef &replacement) { replaceUses(self, replacement); })
      .method("replace_all_uses_except", replaceUsesExcept, nb::arg("with_"), nb::arg("exceptions"),
              "Replaces every use but those by the given op or ops.")
      .method("replace_uses_with_if", replaceUsesWhere, nb::arg("with_"), nb::arg("condition"),
              "Replaces each use for which `condition(use)` is true, and returns how many.")
      .method(
          "maybe_downcast", [](const ValueRef &self) { return self; },
          "The same value as an OpResult or BlockArgument, passed through its value caster.")
      .property("_CAPIPtr",
                [](const ValueRef &self) {
                  Value value = self.get();
                  self.context().noteSharedWithC();
                  return makeCapsule(value.getAsOpaquePointer(), capsuleName);
                })
      .staticMethod(
          "_CAPICreate", [](nb::handle capsule)->Annotated<"mlir.ir.Value"> {
            auto value = Value::getFromOpaquePointer(capsulePointer(capsule, capsuleName));
            nb::object keptAlive =
                Context::wrapForeign(value.getContext(), /*takeOwnership=*/false);
            Context &context = Context::of(value.getContext());
            context.noteSharedWithC();
            Operation *op =
                value.getDefiningOp() ? value.getDefiningOp() : ownerOf(value.getParentBlock());
            return {wrapUncast(ValueRef(value, Tree::containing(context, op)))};
          });
}

void bindKinds(nb::module_ &ir) {
  Class result = Class::create<ValueRef>(ir, "OpResult", {.base = classes.value, .open = true});
  classes.opResult = result.pointer();
  addConstructor<asResult>(result)

      .property("result_number",
                [](Self<ValueRef> self) { return asResult(*self).getResultNumber(); });

  Class argument =
      Class::create<ValueRef>(ir, "BlockArgument", {.base = classes.value, .open = true});
  classes.blockArgument = argument.pointer();
  addConstructor<asArgument>(argument)

      .property("arg_number", [](Self<ValueRef> self) { return asArgument(*self).getArgNumber(); })
      .method(
          "set_location",
          [](const ValueRef &self, Location location) {
            Context::of(self).own(location, "loc");
            asArgument(self);
            setArgumentLocation(self, location);
          },
          nb::arg("loc"));
}

} // namespace

[[gnu::flatten]] nb::object wrapUncast(ValueRef value) {
  PyTypeObject *cls = value.isArgument() ? classes.blockArgument : classes.opResult;
  return instantiate(cls, std::move(value));
}

[[gnu::flatten]] nb::object wrap(ValueRef value) {
  nb::object caster = nb::borrow(valueCasterFor(value.get().getType()));
  nb::object plain = wrapUncast(std::move(value));
  return LLVM_UNLIKELY(caster.is_valid()) ? caster(plain) : plain;
}

void bindValue(nb::module_ &ir) {
  bindValueClass(ir);
  bindKinds(ir);

  Class::create<Use>(ir, "OpOperand",
                     {.doc = "One use of a value.",
                      .slots = {slot(Py_tp_richcompare, compare<Use>), slot(Py_tp_hash, hashUse)}})
      .property("owner", [](Self<Use> self) { return self->get(), self->user; })
      .property("operand_number", [](Self<Use> self) { return self->get().getOperandNumber(); });
  Class::create<UseIterator>(
      ir, "OpOperandIterator",
      {.slots = {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, UseIterator::next),
                 slot(Py_nb_bool, UseIterator::hasNext)}});
}

} // namespace keel
