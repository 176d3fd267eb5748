// Whole files. Nothing here touches Python.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

namespace keel::jit {

/// The contents lie at a multiple of `constantAlignment`, and stay whatever happens to the file.
llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::filesystem::path &path);

/// New contents for a file, which lie beside it until they are committed. Whatever happens
/// meanwhile, a power cut too, the file has its old contents or all of the new.
class PendingFile {
public:
  PendingFile() = default;
  PendingFile(const PendingFile &) = delete;
  ~PendingFile();

  /// As writing to `path` itself would, this follows a link, and keeps and obeys permissions.
  std::error_code write(const std::filesystem::path &path, llvm::ArrayRef<llvm::StringRef> pieces);
  std::error_code commit();

private:
  std::filesystem::path target, temporary;
};

} // namespace keel::jit
