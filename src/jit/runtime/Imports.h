// Where the external functions and globals of a module come from.

#pragma once

#include "jit/runtime/Libraries.h"

#include "llvm/ADT/StringMap.h"

namespace keel::jit {

/// Holds the `symbols` and `shared_libs` of a user, which come before all else.
class Imports {
public:
  Imports(llvm::StringMap<void *> symbols, std::vector<std::string> paths);

  /// The name in the user's module for `symbol`, which may be that of its C interface.
  static llvm::StringRef declaredName(llvm::StringRef symbol);

  llvm::ArrayRef<std::string> libraryPaths() const { return paths; }
  llvm::ArrayRef<std::string> loadFailures() const { return libraries.failures(); }

  // These give null for a symbol that they lack.

  void *findInSymbols(llvm::StringRef symbol) const;
  /// In all that the user gave.
  void *findGiven(llvm::StringRef symbol) const;
  /// In MLIR's runner libraries and the process.
  void *findElsewhere(llvm::StringRef symbol) const;

  /// Whether the user gave `symbol`. What a library has only from libc or libm does not count.
  bool supplies(llvm::StringRef symbol) const;

private:
  llvm::StringMap<void *> symbols;
  std::vector<std::string> paths;
  Libraries libraries;
  /// What libraries have told of in the way of MLIR's ExecutionEngine.
  llvm::StringMap<void *> registered;
};

} // namespace keel::jit
