#include "jit/saving/Files.h"

#include "jit/runtime/Abi.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

#include <random>
#include <sys/mman.h>
#include <unistd.h>

namespace fs = llvm::sys::fs;

namespace keel::jit {
namespace {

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

std::unique_ptr<llvm::WritableMemoryBuffer> allocateForFile(size_t size) {
  // Faulting in small pages takes longer than all else that loading does.
  constexpr size_t hugePage = 2 << 20;
  llvm::Align alignment(size < hugePage ? constantAlignment : hugePage);
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(size, "", alignment);
  if (!buffer)
    throw std::bad_alloc();
  if (size >= hugePage)
    madvise(buffer->getBufferStart(), llvm::alignDown(size, hugePage), MADV_HUGEPAGE);
  return buffer;
}

llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::filesystem::path &path) {
  fs::file_status status;
  if (std::error_code error = fs::status(path.native(), status); error || checkIsFile(status))
    return error ? error : checkIsFile(status);
  int file = -1;
  if (std::error_code error = fs::openFileForRead(path.native(), file))
    return error;
  llvm::scope_exit closer([&] { close(file); });
  // The path may lead to a newer file by now.
  if (std::error_code error = fs::status(file, status))
    return error;

  auto buffer = allocateForFile(status.getSize());
  for (llvm::MutableArrayRef<char> rest = buffer->getBuffer(); !rest.empty();) {
    llvm::Expected<size_t> count = fs::readNativeFile(file, rest);
    if (!count)
      return llvm::errorToErrorCode(count.takeError());
    if (*count == 0)
      return make_error_code(std::errc::io_error);
    rest = rest.drop_front(*count);
  }
  return std::unique_ptr<llvm::MemoryBuffer>(std::move(buffer));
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
