#include "jit/saving/Files.h"

#include "jit/runtime/Abi.h"
#include "jit/saving/LeasedMapping.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

#include <random>
#include <unistd.h>

namespace fs = llvm::sys::fs;

namespace keel::jit {
namespace {

using Path = std::filesystem::path;

/// Less is copied as quickly.
constexpr size_t leastMappedBytes = 1 << 20;

/// A device or a pipe can be neither replaced nor measured.
std::error_code checkIsFile(const fs::file_status &status) {
  if (fs::is_directory(status))
    return make_error_code(std::errc::is_a_directory);
  return fs::is_other(status) ? make_error_code(std::errc::not_supported) : std::error_code();
}

/// The file need not exist. The links must not form a cycle.
Path endOfLinks(const Path &path) {
  std::error_code isNoLink;
  Path next = std::filesystem::read_symlink(path, isNoLink);
  return isNoLink ? path : endOfLinks(path.parent_path() / next);
}

std::error_code writeAndClose(int file, llvm::ArrayRef<llvm::StringRef> pieces) {
  llvm::raw_fd_ostream stream(file, /*shouldClose=*/true);
  for (llvm::StringRef piece : pieces)
    stream << piece;
  stream.flush();
  std::error_code unsynced = fsync(file) == 0 ? std::error_code() : llvm::errnoAsErrorCode();
  stream.close();
  std::error_code error = stream.has_error() ? stream.error() : unsynced;
  stream.clear_error();
  return error;
}

} // namespace

llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> readFile(const Path &path) {
  fs::file_status status;
  if (std::error_code error = fs::status(path.native(), status); error || checkIsFile(status))
    return error ? error : checkIsFile(status);
  if (status.getSize() >= leastMappedBytes)
    if (std::unique_ptr<llvm::MemoryBuffer> mapping = mapUnderLease(path))
      return mapping;
  // LLVM maps a volatile file too, unless it is asked for a terminator.
  return llvm::MemoryBuffer::getFile(path.native(), /*IsText=*/false,
                                     /*RequiresNullTerminator=*/true,
                                     /*IsVolatile=*/true, llvm::Align(constantAlignment));
}

PendingFile::~PendingFile() {
  if (!temporary.empty())
    unlink(temporary.c_str());
}

std::error_code PendingFile::write(const Path &path, llvm::ArrayRef<llvm::StringRef> pieces) {
  fs::file_status old;
  std::error_code absence = fs::status(path.native(), old);
  if (absence && absence != std::errc::no_such_file_or_directory)
    return absence;
  if (std::error_code error = checkIsFile(old))
    return error;
  if (!absence && eaccess(path.c_str(), W_OK) != 0)
    return llvm::errnoAsErrorCode();

  target = endOfLinks(path);
  // LLVM's own temporary files take every % of the path for a place to put a random digit.
  Path beside =
      target.parent_path() / llvm::formatv(".keel-{0:x-}.tmp", std::random_device()()).str();
  int file = -1;
  if (std::error_code error = fs::openFileForWrite(beside.native(), file, fs::CD_CreateNew))
    return error;
  temporary = std::move(beside);
  // Some file systems have no permissions.
  if (!absence)
    std::ignore = fs::setPermissions(file, old.permissions());
  return writeAndClose(file, pieces);
}

std::error_code PendingFile::commit() {
  std::error_code error = fs::rename(temporary.native(), target.native());
  if (!error)
    temporary.clear();
  return error;
}

} // namespace keel::jit
