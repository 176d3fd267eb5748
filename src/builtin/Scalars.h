// Runs of numbers in memory. A scalar is an integer, index or float, or half of a complex number;
// it is little-endian and takes whole bytes. Only MLIR's storage packs one-bit scalars.

#pragma once

#include "mlir/IR/BuiltinTypes.h"

#include <vector>

namespace keel {

using Bytes = std::vector<char>;

/// `size` zeros, in huge pages if there are many.
Bytes allocateBytes(size_t size);

/// The type of the parts of a complex type; any other type itself.
mlir::Type scalarTypeOf(mlir::Type element);

/// Whether the type is a scalar or complex, and so has a storedSize().
inline bool isNumeric(mlir::Type element) { return scalarTypeOf(element).isIntOrIndexOrFloat(); }

/// The bytes that one element takes.
size_t storedSize(mlir::Type element);

/// How many elements a type has. Throws ValueError unless it is a static shape of a countable size.
int64_t countElements(mlir::Type type);

/// The nearest double.
double toDouble(const llvm::APFloat &value);

llvm::APInt loadScalar(const char *source, mlir::Type scalar);
void storeScalar(const llvm::APInt &bits, char *destination);

/// Converts scalars of type `from`, each `stride` bytes long, by value; but integers become floats
/// as bit patterns. `from` is no float unless `to` is one.
Bytes convertScalars(llvm::ArrayRef<char> data, mlir::Type from, size_t stride, mlir::Type to);

/// One bit for each byte, set if that is not zero; the first is the least significant.
Bytes packBits(llvm::ArrayRef<char> bytes);
Bytes unpackBits(llvm::ArrayRef<char> bits, size_t count);

} // namespace keel
