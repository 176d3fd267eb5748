// Python numbers to and from LLVM's integers and floats of any width.

#pragma once

#include "python/Errors.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace keel {

/// The width in which MLIR stores a value of an integer, index or float type.
unsigned storedWidth(mlir::Type type);

/// Resizes `value`, which must fit the width of `type` under the signed or the unsigned reading.
llvm::APInt fitInteger(const llvm::APInt &value, bool isSigned, mlir::Type type);

/// Rounds `value` to `type`. Refuses what has no counterpart there, like a NaN in f4E2M1FN.
llvm::APFloat fitFloat(llvm::APFloat value, mlir::FloatType type);

/// Any object with `__index__`, as fitInteger() sizes it. May run Python code.
llvm::APInt toAPInt(nb::handle number, mlir::Type type);

/// Any object with `__float__` or `__index__`. May run Python code.
double toDouble(nb::handle number);

/// Any object with `__float__` or `__index__`, as fitFloat() rounds it. May run Python code.
llvm::APFloat toAPFloat(nb::handle number, mlir::FloatType type);

/// `type` must be an integer or index type.
mlir::IntegerAttr toIntegerAttr(nb::handle number, mlir::Type type);
mlir::FloatAttr toFloatAttr(nb::handle number, mlir::FloatType type);

/// Reads the bits as signed unless `type` is unsigned.
nb::int_ toPythonInt(const llvm::APInt &value, mlir::Type type);

} // namespace keel
