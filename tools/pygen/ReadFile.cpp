#include "Read.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Parser.h"
#include "llvm/TableGen/Record.h"

using namespace llvm;

namespace keel::pygen {
namespace {

/// Serves files without a byte-order mark, which TableGen's lexer refuses, and with plain line
/// ends, so that descriptions do not depend on the editor that saved them.
class CleanTextFileSystem : public vfs::ProxyFileSystem {
public:
  CleanTextFileSystem() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
    auto buffer = getUnderlyingFS().getBufferForFile(path);
    if (!buffer)
      return buffer.getError();
    StringRef text = (*buffer)->getBuffer();
    text.consume_front("\xEF\xBB\xBF");
    std::string name = "/" + std::to_string(numOpened++);
    cleaned.addFile(name, 0, MemoryBuffer::getMemBufferCopy(join(split(text, "\r\n"), "\n"), path));
    return cleaned.openFileForRead(name);
  }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForReadBinary(const Twine &path) override {
    return openFileForRead(path);
  }

private:
  vfs::InMemoryFileSystem cleaned;
  unsigned numOpened = 0;
};

} // namespace

std::vector<std::string> readFile(StringRef path, ArrayRef<std::string> includeDirs,
                                  Dialect &dialect) {
  auto files = makeIntrusiveRefCnt<CleanTextFileSystem>();
  auto buffer = files->getBufferForFile(path);
  if (!buffer)
    PrintFatalError("cannot read " + path + ": " + buffer.getError().message());

  std::vector<std::string> searched{sys::path::parent_path(path).str()};
  append_range(searched, includeDirs);
  SourceMgr sources;
  sources.setVirtualFileSystem(files);
  sources.setIncludeDirs(searched);
  sources.AddNewSourceBuffer(std::move(*buffer), SMLoc());

  RecordKeeper records;
  if (TableGenParseFile(sources, records))
    std::exit(1);
  // Errors in records find their lines through TableGen's global source manager.
  SrcMgr = std::move(sources);
  readOps(records, dialect);
  readEnums(records, dialect);
  SrcMgr = SourceMgr();

  std::vector<std::string> declared;
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("Dialect"))
    declared.push_back(def->getValueAsString("name").str());
  return declared;
}

} // namespace keel::pygen
