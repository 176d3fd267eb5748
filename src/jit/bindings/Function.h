// A compiled function as a Python callable.

#pragma once

#include "jit/bindings/Compilation.h"

namespace keel::jit {

class Function {
public:
  /// `index` is that of its signature.
  Function(CompilationRef compilation, size_t index);

  const CompilationRef &getCompilation() const { return compilation; }
  size_t getIndex() const { return index; }
  const Signature &getSignature() const { return signature; }

  /// Gives None, the one result, or a tuple.
  nb::object call(llvm::ArrayRef<PyObject *> objects) const;

  int traverse(visitproc visit, void *arg) const { return visit(compilation.object().ptr(), arg); }

  /// Where Python finds the way to call the object that holds this one.
  const vectorcallfunc vectorcall = callFromPython;

private:
  static PyObject *callFromPython(PyObject *self, PyObject *const *arguments, size_t count,
                                  PyObject *keywords);

  CompilationRef compilation;
  size_t index;
  const Signature &signature;
  PackedFunction entry;
  ResultLayout resultLayout;
};

} // namespace keel::jit
