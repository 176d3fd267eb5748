// A compiled function as a Python callable.

#pragma once

#include "jit/lowering/Signature.h"
#include "jit/runtime/Code.h"
#include "python/Errors.h"

namespace keel::jit {

class Function {
public:
  Function(std::shared_ptr<const Code> code, Signature signature, PackedFunction entry);

  const Signature &getSignature() const { return signature; }

  /// Gives None, the one result, or a tuple.
  nb::object call(llvm::ArrayRef<PyObject *> objects) const;

private:
  std::shared_ptr<const Code> code;
  Signature signature;
  PackedFunction entry;
  /// Where each result lies in the struct that the code returns, and that struct's size.
  llvm::SmallVector<size_t> resultOffsets;
  size_t resultBytes = 0;
};

} // namespace keel::jit
