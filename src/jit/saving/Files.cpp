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

/// Less is copied as quickly.
constexpr size_t leastMappedBytes = 1 << 20;

/// A device or a pipe can be neither replaced nor measured.
std::error_code checkIsFile(const fs::file_status &status) {
  if (fs::is_directory(status))
    return make_error_code(std::errc::is_a_directory);
  return fs::is_other(status) ? make_error_code(std::errc::not_supported) : std::error_code();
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

llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::filesystem::path &path) {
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

std::error_code writeAtomically(const std::filesystem::path &path,
                                llvm::ArrayRef<llvm::StringRef> pieces) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  fs::file_status old;
  bool exists = !error && !fs::status(target.native(), old);
  if (error || checkIsFile(old))
    return error ? error : checkIsFile(old);

  // LLVM's own temporary files take every % of the path for a place to put a random digit.
  std::string name = llvm::formatv(".keel-{0:x-}.tmp", std::random_device()());
  std::string temporary = target.parent_path() / name;
  int file = -1;
  if (std::error_code failure = fs::openFileForWrite(temporary, file, fs::CD_CreateNew))
    return failure;
  // Some file systems have no permissions.
  if (exists)
    std::ignore = fs::setPermissions(file, old.permissions());
  error = writeAndClose(file, pieces);
  if (!error)
    error = fs::rename(temporary, target.native());
  if (error)
    unlink(temporary.c_str());
  return error;
}

} // namespace keel::jit
