#include "jit/export/Embedded.h"

#include "llvm/ADT/StringExtras.h"

#include <Embedded.inc>

llvm::StringRef keel::jit::runtimeBitcode() {
  return llvm::toStringRef(llvm::ArrayRef(runtimeBytes));
}

llvm::StringRef keel::jit::statusDeclarations() {
  return llvm::toStringRef(llvm::ArrayRef(statusBytes));
}
