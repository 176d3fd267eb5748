// Whole files. Nothing here touches Python.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

namespace keel::jit {

/// The contents lie at a multiple of `constantAlignment`, and stay whatever happens to the file.
llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::filesystem::path &path);

/// Whatever happens meanwhile, a power cut too, `path` has its old contents or all of `pieces`.
/// Follows a link, and keeps the permissions of a file that it replaces.
std::error_code writeAtomically(const std::filesystem::path &path,
                                llvm::ArrayRef<llvm::StringRef> pieces);

} // namespace keel::jit
