// What every read-only sequence class shares: negative indices, slices, iteration and `+`.

#pragma once

#include "python/Class.h"

#include <variant>

namespace keel {

/// A slice's bounds within a sequence.
struct SliceBounds {
  Py_ssize_t start, step, length;
};

/// Reads a subscript. `size` is called after any Python code that the key may run.
std::variant<size_t, SliceBounds> readSubscript(nb::handle key, llvm::function_ref<size_t()> size);

struct IndexIterator {
  nb::object sequence;
  size_t index;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(sequence.ptr());
    return 0;
  }
};

/// A tp_iter for a class with sq_length and sq_item. Unlike Python's default it ends without
/// raising.
PyObject *iterateByIndex(PyObject *sequence);

/// An nb_add that joins a sequence with another, or with a list or tuple, into a list.
PyObject *concatenate(PyObject *left, PyObject *right);

/// Makes `cls` a collections.abc.Sequence, with `index` and `count`.
inline Class &makeSequence(Class &cls) {
  return cls.borrowFrom("Sequence", {"index", "count"}).registerAs("Sequence");
}

} // namespace keel
