// An object file, linked into this process.

#pragma once

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <memory>

namespace llvm {
class SectionMemoryManager;
} // namespace llvm

namespace keel::jit {

class LoadedObject {
public:
  /// The address of a symbol that the object needs, or null.
  using Resolve = llvm::function_ref<void *(llvm::StringRef)>;

  /// Fails with the names of the symbols that `resolve` lacks.
  static llvm::Expected<std::unique_ptr<LoadedObject>> load(llvm::MemoryBufferRef file,
                                                            Resolve resolve);
  LoadedObject();
  ~LoadedObject();

  /// Null if the object does not define it.
  void *find(llvm::StringRef symbol) const { return defined.lookup(symbol); }

private:
  std::unique_ptr<llvm::SectionMemoryManager> memory;
  llvm::StringMap<void *> defined;
};

} // namespace keel::jit
