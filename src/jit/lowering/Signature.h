// What a compiled function takes and returns, in a form that outlives the MLIR context.

#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace keel::jit {

struct Element {
  enum class Kind { Bool, Signless, Signed, Unsigned, Float, BFloat, Complex };
  Kind kind = Kind::Bool;
  unsigned bytes = 0;

  unsigned alignment() const { return kind == Kind::Complex ? bytes / 2 : bytes; }
};

/// The type of one parameter or result.
struct ValueType {
  enum class Kind { Scalar, Tensor, MemRef };
  Kind kind = Kind::Scalar;
  Element element;
  bool ranked = true;
  llvm::SmallVector<int64_t> shape;
  /// Whether the code takes the elements to be dense and row-major, whatever the descriptor says.
  bool contiguous = true;
  /// The layout of a ranked memref that is not `contiguous`.
  llvm::SmallVector<int64_t> strides;
  int64_t offset = 0;
  std::string spelling;

  /// How many values the type becomes in an LLVM signature.
  unsigned numFields() const;
};

struct Parameter : ValueType {
  /// That of its location, if it has one.
  std::string name;
  std::string label;
  bool written = false;
};

struct Signature {
  std::string name;
  std::string spelling;
  std::vector<Parameter> parameters;
  std::vector<ValueType> results;
  /// A type of the signature that Python has no value for, or empty.
  std::string unsupportedType;
};

/// Where each result lies in the struct that the code returns, and that struct's size.
struct ResultLayout {
  explicit ResultLayout(const Signature &signature);

  llvm::SmallVector<size_t> offsets;
  size_t bytes = 0;
};

/// The signatures of the public functions that `module` defines.
std::vector<Signature> readSignatures(mlir::ModuleOp module);

/// What messages call a function's argument: "argument 2 (%arg1)", or with its location's name.
std::string labelOf(mlir::BlockArgument argument);

} // namespace keel::jit
