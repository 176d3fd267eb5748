// The stored form of a Program, in files and pickles. docs/saving-kernels.md describes it.

#pragma once

#include "jit/saving/Program.h"

namespace keel::jit {

/// The pieces that make up a file, one after another. Most point into the Program.
class StoredForm {
public:
  explicit StoredForm(const Program &program);
  StoredForm(const StoredForm &) = delete;

  llvm::ArrayRef<llvm::StringRef> pieces() const { return inOrder; }

private:
  std::string header, settings, description;
  std::vector<llvm::StringRef> inOrder;
};

/// The Program keeps `file`, which must lie at a multiple of `constantAlignment`. The text of an
/// error completes "the file ...".
llvm::Expected<Program> readProgram(std::unique_ptr<llvm::MemoryBuffer> file);

} // namespace keel::jit
