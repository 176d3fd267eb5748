// The shared libraries that compiled code gets symbols from. They stay loaded for good, as MLIR
// leaves them, and private.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace keel::jit {

class Libraries {
public:
  /// Loads `paths`, and after them MLIR's runner libraries.
  explicit Libraries(llvm::ArrayRef<std::string> paths);

  /// Those of the paths whose libraries tell MLIR of their symbols themselves.
  llvm::ArrayRef<std::string> selfRegistering() const { return withInitializer; }
  /// Why some could not be loaded.
  llvm::ArrayRef<std::string> failures() const { return unloadable; }

  enum class Among { Given, Bundled, All };
  /// Looks in the other libraries, in order. Null if none has it.
  void *find(const std::string &name, Among among) const;

  /// Visits what the libraries have, and the process lacks, of the functions that the code
  /// generator may add calls to, such as libgcc's.
  void forEachHelper(llvm::function_ref<void(llvm::StringRef, void *)> visit) const;

private:
  std::vector<void *> handles;
  size_t numGiven = 0;
  std::vector<std::string> withInitializer, unloadable;
};

} // namespace keel::jit
