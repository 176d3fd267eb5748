// The memory of a Python object, by the buffer protocol.

#pragma once

#include "python/Errors.h"

#include "llvm/ADT/ArrayRef.h"

namespace keel {

/// Holds the object, and keeps its memory in place, until destroyed. That needs the GIL.
class Buffer {
public:
  /// `flags` are PyBUF_ flags. May run Python code.
  Buffer(nb::handle object, llvm::StringRef argument, int flags) {
    if (!PyObject_CheckBuffer(object.ptr()))
      throwWrongType(argument, "an array or another object with the buffer protocol", object);
    if (PyObject_GetBuffer(object.ptr(), &view, flags) < 0)
      throw nb::python_error();
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { PyBuffer_Release(&view); }

  const Py_buffer &operator*() const { return view; }
  const Py_buffer *operator->() const { return &view; }

  bool isContiguous() const { return PyBuffer_IsContiguous(&view, 'C'); }
  /// Of a contiguous buffer only.
  llvm::ArrayRef<char> bytes() const {
    return {static_cast<const char *>(view.buf), size_t(view.len)};
  }

private:
  Py_buffer view;
};

} // namespace keel
