// A compiled function as a Python callable.

#pragma once

#include "jit/lowering/Checks.h"
#include "jit/lowering/Signature.h"
#include "jit/runtime/Engine.h"
#include "python/Errors.h"

namespace keel::jit {

/// What the functions of one module share. It refers to no MLIR context.
struct Code {
  std::unique_ptr<Engine> engine;
  std::vector<Check> checks;
  /// Calls then run under a guard, which costs a few microseconds.
  bool mayOverflowStack = false;
};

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
