// An extension that edits IR through MLIR's C API. build.py, beside this file, compiles it.

#include <Python.h>

#include "mlir-c/Dialect/Linalg.h"
#include "mlir-c/IR.h"

/// A PyArg_ParseTuple converter from an Operation or OpView. Keel raises here if the op is dead.
static int toOperation(PyObject *object, void *result) {
  PyObject *capsule = PyObject_GetAttrString(object, "_CAPIPtr");
  if (!capsule)
    return 0;
  MlirOperation *op = result;
  op->ptr = PyCapsule_GetPointer(capsule, "mlir.ir.Operation._CAPIPtr");
  Py_DECREF(capsule);
  return op->ptr != NULL;
}

static PyObject *fromOperation(MlirOperation op) {
  PyObject *ir = PyImport_ImportModule("mlir.ir");
  PyObject *cls = ir ? PyObject_GetAttrString(ir, "Operation") : NULL;
  PyObject *capsule = cls ? PyCapsule_New(op.ptr, "mlir.ir.Operation._CAPIPtr", NULL) : NULL;
  PyObject *result = capsule ? PyObject_CallMethod(cls, "_CAPICreate", "O", capsule) : NULL;
  Py_XDECREF(capsule);
  Py_XDECREF(cls);
  Py_XDECREF(ir);
  return result;
}

static PyObject *listOps(PyObject *Py_UNUSED(module), PyObject *args) {
  MlirOperation parent;
  if (!PyArg_ParseTuple(args, "O&", toOperation, &parent))
    return NULL;
  PyObject *list = PyList_New(0);
  for (intptr_t i = 0; list && i < mlirOperationGetNumRegions(parent); ++i) {
    MlirBlock block = mlirRegionGetFirstBlock(mlirOperationGetRegion(parent, i));
    for (; list && !mlirBlockIsNull(block); block = mlirBlockGetNextInRegion(block)) {
      MlirOperation op = mlirBlockGetFirstOperation(block);
      for (; list && !mlirOperationIsNull(op); op = mlirOperationGetNextInBlock(op)) {
        PyObject *item = fromOperation(op);
        if (!item || PyList_Append(list, item) < 0)
          Py_CLEAR(list);
        Py_XDECREF(item);
      }
    }
  }
  return list;
}

static int isAttached(MlirOperation op) {
  if (!mlirBlockIsNull(mlirOperationGetBlock(op)))
    return 1;
  PyErr_SetString(PyExc_ValueError, "the op is not in a block");
  return 0;
}

static PyObject *moveBefore(PyObject *Py_UNUSED(module), PyObject *args) {
  MlirOperation op, other;
  if (!PyArg_ParseTuple(args, "O&O&", toOperation, &op, toOperation, &other) || !isAttached(op) ||
      !isAttached(other))
    return NULL;
  mlirOperationMoveBefore(op, other);
  Py_RETURN_NONE;
}

static PyObject *destroy(PyObject *Py_UNUSED(module), PyObject *args) {
  MlirOperation op;
  if (!PyArg_ParseTuple(args, "O&", toOperation, &op) || !isAttached(op))
    return NULL;
  mlirOperationRemoveFromParent(op);
  mlirOperationDestroy(op);
  Py_RETURN_NONE;
}

static PyObject *fillBody(PyObject *Py_UNUSED(module), PyObject *args) {
  MlirOperation op;
  if (!PyArg_ParseTuple(args, "O&", toOperation, &op))
    return NULL;
  mlirLinalgFillBuiltinNamedOpRegion(op);
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"list_ops", listOps, METH_VARARGS, "The ops directly inside an op."},
    {"move_before", moveBefore, METH_VARARGS, "Moves an op before another."},
    {"destroy", destroy, METH_VARARGS, "Destroys an op that nothing uses."},
    {"fill_body", fillBody, METH_VARARGS, "Gives a named linalg op its body."},
    {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "surgery", .m_methods = methods};

PyMODINIT_FUNC PyInit_surgery(void) { return PyModule_Create(&definition); }
