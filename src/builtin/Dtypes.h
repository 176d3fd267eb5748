// The dtypes of NumPy and ml_dtypes, and the element types that they stand for.

#pragma once

#include "builtin/Buffer.h"

#include "mlir/IR/Types.h"

namespace keel {

struct Dtype {
  const char *name;
  /// In the buffer protocol; null for those of ml_dtypes.
  const char *format;
  /// Integers are signed or unsigned, but for bool.
  mlir::Type (*type)(mlir::MLIRContext *);
};

/// The dtype whose items are laid out like `element`, or null. Signless integers read as signed.
const Dtype *findDtype(mlir::Type element);

/// The buffer of an array, and what is known of its items.
struct TypedBuffer {
  /// May run Python code.
  TypedBuffer(nb::handle array, llvm::StringRef argument);

  std::optional<Buffer> buffer;
  /// Null if the items are not numbers.
  const Dtype *dtype = nullptr;
  /// The format or dtype, for messages.
  std::string description;
  bool isBigEndian = false;
  bool holdsObjects = false;
};

} // namespace keel
