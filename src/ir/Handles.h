// The Python classes of ops, regions, blocks, values and insertion points, and their casters.
//
// A caster checks only the class. Whether the object is alive is checked by get(), which must come
// after everything that can run Python code.

#pragma once

#include "ir/Uniqued.h"
#include "lifetime/Edit.h"

namespace keel {

/// Filled in as the module loads.
struct HandleClasses {
  /// These three hold an OpRef. OpView has room for a dict and weak references, so a subclass adds
  /// nothing to its layout and can keep its tp_dealloc.
  PyTypeObject *operationBase, *operation, *opView;
  /// Holds a ModuleRef.
  PyTypeObject *module;
  PyTypeObject *region, *block;
  /// These three hold a ValueRef.
  PyTypeObject *value, *opResult, *blockArgument;
  /// Holds a Position.
  PyTypeObject *insertionPoint;
};
inline HandleClasses classes;

/// As a result, an ir.Operation. A plain OpRef comes back as its OpView.
struct AsOperation {
  OpRef op;
};

/// An ir.Module.
struct ModuleRef {
  OpRef op;
  PyObject *weakReferences = nullptr;

  mlir::Operation *get() const { return op.get(); }
  int traverse(visitproc visit, void *arg) const { return op.traverse(visit, arg); }
};

/// Whether `op` is the top-level op of an ir.Module, which counts as attached and has no parent.
inline bool isModuleRoot(const OpRef &op) {
  return op.tree().isModule && op.tree().root == &op.getWatch();
}

/// As an argument, an ir.Operation, ir.OpView or ir.Module.
struct OpOrModule {
  OpRef op;
};

/// The payload of `object` if it is an instance of `cls`, or null.
template <typename Payload>
const Payload *payloadIf(nb::handle object, PyTypeObject *cls) {
  return PyObject_TypeCheck(object.ptr(), cls) ? &payloadOf<Payload>(object) : nullptr;
}
/// A test that is quicker than walking the bases, and true for every registered op class.
inline bool isSurelyOpView(nb::handle object) {
  return Py_TYPE(object.ptr())->tp_alloc == classes.opView->tp_alloc;
}
inline const OpRef *asOp(nb::handle object) {
  return isSurelyOpView(object) ? &payloadOf<OpRef>(object)
                                : payloadIf<OpRef>(object, classes.operationBase);
}
inline const BlockRef *asBlock(nb::handle object) {
  return payloadIf<BlockRef>(object, classes.block);
}
inline const ValueRef *asValue(nb::handle object) {
  PyTypeObject *cls = Py_TYPE(object.ptr());
  if (cls == classes.opResult || cls == classes.blockArgument)
    return &payloadOf<ValueRef>(object);
  return isSurelyOpView(object) ? nullptr : payloadIf<ValueRef>(object, classes.value);
}

nb::object wrap(AsOperation op);
/// The op as its registered class, whose dialect module is imported if need be.
nb::object wrap(OpRef op);
nb::object wrap(ModuleRef module);
inline nb::object wrap(RegionRef region) { return instantiate(classes.region, std::move(region)); }
inline nb::object wrap(BlockRef block) { return instantiate(classes.block, std::move(block)); }
inline nb::object wrap(Position position) {
  return instantiate(classes.insertionPoint, std::move(position));
}
/// An OpResult or a BlockArgument, passed through the user's value caster if its type has one.
nb::object wrap(ValueRef value);
/// The same without the caster.
nb::object wrapUncast(ValueRef value);

/// An OpView of class `cls`, which must be ir.OpView or a subclass. `__init__` does not run.
nb::object wrapAs(PyTypeObject *cls, OpRef op);

// `op.operands`, `op.results`, `op.regions` and `op.successors`, or with a `length` a part of them.
nb::object operandList(const OpRef &op, unsigned start = 0, int length = -1);
nb::object resultList(const OpRef &op, unsigned start = 0, int length = -1);
nb::object regionList(const OpRef &op, unsigned start = 0, int length = -1);
nb::object successorList(const OpRef &op, unsigned start = 0, int length = -1);

/// `block.arguments[start:]`.
nb::object argumentList(const BlockRef &block, unsigned start);

/// A value, or an op or result list that stands in for one. Throws TypeError for anything else.
ValueRef toValue(nb::handle object, const llvm::Twine &argument);
/// Appends the results of an op, or the items of an iterable, each as toValue() reads it.
void appendValues(nb::handle object, const llvm::Twine &argument,
                  llvm::SmallVectorImpl<ValueRef> &values);

/// How each kind of handle is read from Python.
inline bool readHandle(nb::handle object, OpRef &op) {
  const OpRef *found = asOp(object);
  return found && (op = *found, true);
}
inline bool readHandle(nb::handle object, AsOperation &op) { return readHandle(object, op.op); }
inline bool readHandle(nb::handle object, ModuleRef &module) {
  const auto *found = payloadIf<ModuleRef>(object, classes.module);
  return found && (module.op = found->op, true);
}
inline bool readHandle(nb::handle object, OpOrModule &op) {
  const auto *module = payloadIf<ModuleRef>(object, classes.module);
  return module ? (op.op = module->op, true) : readHandle(object, op.op);
}
inline bool readHandle(nb::handle object, RegionRef &region) {
  const auto *found = payloadIf<RegionRef>(object, classes.region);
  return found && (region = *found, true);
}
inline bool readHandle(nb::handle object, BlockRef &block) {
  const BlockRef *found = asBlock(object);
  return found && (block = *found, true);
}
inline bool readHandle(nb::handle object, ValueRef &value) {
  if (const ValueRef *found = asValue(object))
    return value = *found, true;
  const OpRef *op = asOp(object);
  return op && (value = ValueRef::soleResult(*op), true);
}
inline bool readHandle(nb::handle object, Position &position) {
  const auto *found = payloadIf<Position>(object, classes.insertionPoint);
  return found && (position = *found, true);
}

} // namespace keel

namespace nanobind::detail {

#define KEEL_HANDLE_CASTER(Handle, name)                                                           \
  template <>                                                                                      \
  struct type_caster<keel::Handle> {                                                               \
    NB_TYPE_CASTER(keel::Handle, name)                                                             \
    bool from_python(handle source, uint32_t, cleanup_list *) noexcept {                           \
      return keel::readHandle(source, value);                                                      \
    }                                                                                              \
    template <typename T = Value>                                                                  \
    static handle from_cpp(std::type_identity_t<T> result, rv_policy, cleanup_list *) noexcept {   \
      return keel::slotBarrier("", [&] { return keel::wrap(std::move(result)); });                 \
    }                                                                                              \
  }

KEEL_HANDLE_CASTER(OpRef, io_name("mlir.ir._OperationBase", "mlir.ir.OpView"));
KEEL_HANDLE_CASTER(AsOperation, io_name("mlir.ir._OperationBase", "mlir.ir.Operation"));
KEEL_HANDLE_CASTER(ModuleRef, const_name("mlir.ir.Module"));
KEEL_HANDLE_CASTER(OpOrModule, const_name("mlir.ir._OperationBase | mlir.ir.Module"));
KEEL_HANDLE_CASTER(RegionRef, const_name("mlir.ir.Region"));
KEEL_HANDLE_CASTER(BlockRef, const_name("mlir.ir.Block"));
KEEL_HANDLE_CASTER(ValueRef, io_name("mlir.ir.Value | mlir.ir._OperationBase", "mlir.ir.Value"));
KEEL_HANDLE_CASTER(Position, const_name("mlir.ir.InsertionPoint"));
#undef KEEL_HANDLE_CASTER

} // namespace nanobind::detail
