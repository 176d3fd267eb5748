// From the arguments of op builders to values and attributes.

#pragma once

#include "ir/Handles.h"
#include "ods/Spec.h"

namespace keel::ods {

/// Throws "`argument` must be `expected`, not ...". Programs catch this as a TypeError for some
/// kinds of argument and as a ValueError for others, so it is both.
[[noreturn]] void throwBadArgument(llvm::StringRef argument, llvm::StringRef expected,
                                   nb::handle found);

/// Whether `object` is an op's result list.
bool isResultList(nb::handle object);

/// The value that an op or a result list stands for.
ValueRef readStandIn(nb::handle object, llvm::StringRef argument);

inline ValueRef readValue(nb::handle object, llvm::StringRef argument) {
  const ValueRef *value = asValue(object);
  return value ? *value : readStandIn(object, argument);
}

/// Not a subclass, which may iterate in its own way.
inline bool isListOrTuple(nb::handle object) {
  return PyList_CheckExact(object.ptr()) || PyTuple_CheckExact(object.ptr());
}

/// Throws unless `object` can be iterated.
nb::object iteratorOver(nb::handle object, llvm::StringRef argument, llvm::StringRef expected);

template <typename Visit>
void forEachItem(nb::handle items, llvm::StringRef argument, llvm::StringRef expected,
                 Visit &&visit) {
  if (isListOrTuple(items)) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(items.ptr()); ++i)
      visit(nb::borrow(PySequence_Fast_GET_ITEM(items.ptr(), i)));
    return;
  }
  nb::object iterator = iteratorOver(items, argument, expected);
  while (nb::object item = nb::steal(PyIter_Next(iterator.ptr())))
    visit(item);
  if (PyErr_Occurred())
    throw nb::python_error();
}

/// What `builder`, which must have a callable, makes of `value`. Null for none. Runs Python code.
mlir::Attribute buildAttribute(const AttributeBuilder &builder, nb::handle value,
                               llvm::StringRef argument, Context &context);

/// What `value` means for an attribute or property: an Attribute as it is, and anything else
/// through the member's builder. Null for none. Runs Python code.
mlir::Attribute readAttribute(const OpSpec &spec, const Member &member, nb::handle value,
                              llvm::StringRef argument, Context &context);

/// Makes the error class and binds the helpers that _ods_common exports.
void bindConversion(nb::module_ &ods, nb::module_ &ir);

} // namespace keel::ods
