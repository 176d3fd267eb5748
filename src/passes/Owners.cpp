#include "passes/Owners.h"

namespace keel {
namespace {

/// Extensions built for MLIR 22 expect this name of pattern sets too.
constexpr const char *capsuleName = "mlir.passmanager.PassManager._CAPIPtr";

void releaseOwner(PyObject *capsule) {
  Py_XDECREF(static_cast<PyObject *>(PyCapsule_GetContext(capsule)));
}

} // namespace

nb::object exportCapsule(nb::handle owner, void *pointer) {
  nb::object capsule = stealOrThrow(PyCapsule_New(pointer, capsuleName, releaseOwner));
  PyCapsule_SetContext(capsule.ptr(), owner.inc_ref().ptr());
  return capsule;
}

Imported importCapsule(nb::handle capsule, nb::handle cls) {
  void *pointer = capsulePointer(capsule, capsuleName);
  if (PyCapsule_GetDestructor(capsule.ptr()) != releaseOwner)
    return {{}, pointer};
  nb::handle owner = static_cast<PyObject *>(PyCapsule_GetContext(capsule.ptr()));
  if (!nb::isinstance(owner, cls))
    throwValueError("the capsule holds a {0}", nb::inst_name(owner).c_str());
  return {nb::borrow(owner), pointer};
}

} // namespace keel
