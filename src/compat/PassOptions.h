// Options and anchors on which MLIR 22's passes crash or do not end.

#pragma once

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace keel {

/// The names and values in "a=1 b={c=2 d=3} e".
llvm::SmallVector<std::pair<llvm::StringRef, llvm::StringRef>> splitOptions(llvm::StringRef text);

/// Whether MLIR crashes on printing the options of `pass` as they are at first.
bool hasUnprintableDefault(llvm::StringRef pass);

/// Makes the registered passes refuse those as they are added, by whatever pipeline or transform.
/// Call it once, after they are registered.
void attachPassChecks();

} // namespace keel
