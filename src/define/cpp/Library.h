// The C++ functions and classes that conditions in .td files can name.

#pragma once

#include "define/cpp/Datum.h"

namespace keel::define {

/// A method takes its object first. Gives Undefined for arguments that C++ would not take.
using Function = std::function<Datum(llvm::ArrayRef<Datum>)>;

/// By a name such as `getRank` or `VectorType::get`. Null if there is none for so many arguments.
Function findFunction(llvm::StringRef name, size_t numArguments);

struct BuiltinClass {
  bool (*matches)(Subject);
  /// For a type without parameters.
  mlir::Type (*get)(mlir::MLIRContext *) = nullptr;
};
const BuiltinClass *findBuiltinClass(llvm::StringRef name);

} // namespace keel::define
