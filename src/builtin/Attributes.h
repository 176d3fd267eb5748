// Builtin attributes from Python values. Each may run Python code, and refuses parts that belong to
// another context.

#pragma once

#include "context/Context.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace keel {

/// These throw MLIRError if `type` is of the wrong kind. `location` may be null.
mlir::IntegerAttr checkedIntegerAttr(mlir::Type type, nb::handle value);
mlir::FloatAttr checkedFloatAttr(mlir::Type type, double value, mlir::LocationAttr location);

/// From a str or bytes.
mlir::StringAttr toStringAttr(nb::handle text, Context &context);

/// From the name of a symbol, or the names along a path of them.
mlir::FlatSymbolRefAttr toFlatSymbolRefAttr(llvm::StringRef name, Context &context);
mlir::SymbolRefAttr toSymbolRefAttr(llvm::ArrayRef<llvm::StringRef> names, Context &context);

mlir::TypeAttr toTypeAttr(mlir::Type type, Context &context);
mlir::ArrayAttr toArrayAttr(llvm::ArrayRef<mlir::Attribute> elements, Context &context);

/// From a dict of names and attributes.
mlir::DictionaryAttr toDictionaryAttr(nb::handle dict, DefaultContext context);

/// From an iterable of numbers. T is bool, int8_t, int16_t, int32_t, int64_t, float or double.
template <typename T>
mlir::detail::DenseArrayAttrImpl<T> toDenseArrayAttr(nb::handle values, Context &context);

/// A str, or a RuntimeError for bytes that are not UTF-8.
nb::str decodeText(llvm::StringRef bytes);

} // namespace keel
