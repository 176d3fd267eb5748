#include "python/Sequence.h"

namespace keel {
namespace {

PyObject *nextByIndex(PyObject *self) {
  auto &iterator = payloadOf<IndexIterator>(self);
  PyObject *sequence = iterator.sequence.ptr();
  PySequenceMethods *methods = Py_TYPE(sequence)->tp_as_sequence;
  return Py_ssize_t(iterator.index) < methods->sq_length(sequence)
             ? methods->sq_item(sequence, Py_ssize_t(iterator.index++))
             : nullptr;
}

bool isJoinable(PyObject *object) {
  PyNumberMethods *methods = Py_TYPE(object)->tp_as_number;
  return PyList_Check(object) || PyTuple_Check(object) ||
         (methods && methods->nb_add == concatenate);
}

} // namespace

std::variant<size_t, SliceBounds> readSubscript(nb::handle key, llvm::function_ref<size_t()> size) {
  if (PySlice_Check(key.ptr())) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(key.ptr(), &start, &stop, &step) < 0)
      throw nb::python_error();
    Py_ssize_t length = PySlice_AdjustIndices(size(), &start, &stop, step);
    // With one element the step is idle, and a huge one would overflow in a slice of this slice.
    return SliceBounds{start, length > 1 ? step : 1, length};
  }
  if (!PyIndex_Check(key.ptr()))
    throwWrongType("the index", "an int or a slice", key);
  Py_ssize_t index = PyNumber_AsSsize_t(key.ptr(), nullptr);
  if (index == -1 && PyErr_Occurred())
    throw nb::python_error();
  return checkIndex(index, size());
}

PyObject *iterateByIndex(PyObject *sequence) {
  return slotBarrier("iter", [&] {
    static PyTypeObject *cls =
        Class::create<IndexIterator>(
            {}, "sequence_iterator",
            {.slots = {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, nextByIndex)}})
            .pointer();
    return instantiate(cls, IndexIterator{nb::borrow(sequence), 0});
  });
}

PyObject *concatenate(PyObject *left, PyObject *right) {
  if (!isJoinable(left) || !isJoinable(right))
    Py_RETURN_NOTIMPLEMENTED;
  return slotBarrier("+", [&] {
    auto joined = nb::borrow<nb::list>(stealOrThrow(PySequence_List(left)));
    joined.extend(right);
    return joined;
  });
}

} // namespace keel
