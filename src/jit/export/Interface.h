// A function as C sees it.

#pragma once

#include "jit/lowering/Signature.h"

namespace keel::jit {

struct CParameter {
  enum class Kind { Pointer, Integer, Float };
  Kind kind;
  unsigned bytes;
  /// Such as "const float *".
  std::string type;
  std::string name;
};

/// The parameters that stand for one argument or result of the function.
struct CGroup {
  std::string spelling;
  llvm::SmallVector<CParameter, 3> parameters;
};

/// An array is a pointer, then its dynamic sizes, then its dynamic strides. The results follow the
/// arguments, as pointers to a value, or to a pointer and dynamic sizes. A keel_error * comes last,
/// and is not listed.
struct CInterface {
  CInterface(const Signature &signature, std::string name);

  /// `externals` are the functions that the program must define.
  std::string header(llvm::StringRef cpu, llvm::ArrayRef<std::string> externals) const;

  std::string name;
  std::string original;
  std::vector<CGroup> groups;
};

/// A type of `signature` that C has no form for, or empty.
llvm::StringRef typeWithoutCForm(const Signature &signature);

/// Whether an argument of this type is given by its address, although it is no array.
bool isIndirect(const ValueType &type);

} // namespace keel::jit
