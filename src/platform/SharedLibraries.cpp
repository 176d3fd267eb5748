#include "platform/SharedLibraries.h"

#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;

namespace keel {
namespace {

/// The loader maps segments without a look at the file's size, and gets SIGBUS past its end.
bool lacksSegment(StringRef contents) {
  auto file = expectedToOptional(object::ELF64LEFile::create(contents));
  if (!file || !file->getHeader().checkMagic())
    return false;
  auto segments = expectedToOptional(file->program_headers());
  return segments && any_of(*segments, [&](const object::ELF64LE::Phdr &segment) {
           return contents.substr(segment.p_offset).size() < segment.p_filesz;
         });
}

} // namespace

std::string bundledLibrary(StringRef name) {
  Dl_info keel;
  dladdr(reinterpret_cast<void *>(&bundledLibrary), &keel);
  return (sys::path::parent_path(keel.dli_fname) + "/" + name).str();
}

StringRef hazardOfLoading(StringRef path) {
  if (sys::fs::file_status status; !sys::fs::status(path, status) && sys::fs::is_other(status))
    return "it is a pipe or a device";
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return buffer && lacksSegment((*buffer)->getBuffer()) ? "the file is cut short" : "";
}

} // namespace keel
