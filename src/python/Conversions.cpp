#include "python/Conversions.h"

namespace keel {

nb::tuple itemsOf(nb::handle iterable, const llvm::Twine &argument) {
  if (!Py_TYPE(iterable.ptr())->tp_iter && !PySequence_Check(iterable.ptr()))
    throwWrongType(argument, "a sequence", iterable);
  return nb::borrow<nb::tuple>(stealOrThrow(PySequence_Tuple(iterable.ptr())));
}

void *capsulePointer(nb::handle object, const char *name) {
  if (!PyCapsule_IsValid(object.ptr(), name))
    throwValueError("the argument must be a capsule called {0}", name);
  return PyCapsule_GetPointer(object.ptr(), name);
}

nb::object makeCapsule(const void *pointer, const char *name) {
  return stealOrThrow(PyCapsule_New(const_cast<void *>(pointer), name, nullptr));
}

} // namespace keel
