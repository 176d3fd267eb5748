#include "Read.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Parser.h"
#include "llvm/TableGen/Record.h"

#include <algorithm>
#include <set>

using namespace llvm;

namespace keel::pygen {
namespace {

/// Serves files as UTF-8 without a byte-order mark, as TableGen's lexer wants them, and with plain
/// line ends, so that descriptions do not depend on the editor that saved them.
class CleanTextFileSystem : public vfs::ProxyFileSystem {
public:
  CleanTextFileSystem() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
    auto buffer = getUnderlyingFS().getBufferForFile(path);
    if (!buffer)
      return buffer.getError();
    StringRef text = (*buffer)->getBuffer();
    std::string converted;
    if (ArrayRef bytes(text.begin(), text.end()); hasUTF16ByteOrderMark(bytes) &&
                                                  bytes.size() % 2 == 0 &&
                                                  convertUTF16ToUTF8String(bytes, converted))
      text = converted;
    text.consume_front("\xEF\xBB\xBF");
    std::string name = "/" + std::to_string(numOpened++);
    std::string plain = join(split(text, "\r\n"), "\n");
    std::ranges::replace(plain, '\r', '\n');
    cleaned.addFile(name, 0, MemoryBuffer::getMemBufferCopy(plain, path));
    return cleaned.openFileForRead(name);
  }

  ErrorOr<std::unique_ptr<vfs::File>> openFileForReadBinary(const Twine &path) override {
    return openFileForRead(path);
  }

private:
  vfs::InMemoryFileSystem cleaned;
  unsigned numOpened = 0;
};

/// A comment may hold any bytes, but strings end up in Python.
void checkStringsAreUTF8(const RecordKeeper &records) {
  for (const auto &[name, def] : records.getDefs())
    for (const RecordVal &field : def->getValues())
      if (!json::isUTF8(field.getValue()->getAsUnquotedString()))
        PrintFatalError(def->getLoc(), "the field '" + field.getName() + "' of " + name +
                                           " is not valid UTF-8; save its file as UTF-8");
}

StringRef dialectOf(const Record &def) {
  if (def.isSubClassOf("Dialect"))
    return def.getValueAsString("name");
  return def.getValueAsDef(def.isSubClassOf("Op") ? "opDialect" : "dialect")
      ->getValueAsString("name");
}

/// The dialect whose definitions are in the main file, or else in those that MLIR does not ship.
std::string chooseDialect(const RecordKeeper &records, StringRef path, StringRef shippedDir) {
  auto isInMainFile = [](unsigned buffer) { return buffer == SrcMgr.getMainFileID(); };
  auto isOwn = [&](unsigned buffer) {
    return !SrcMgr.getMemoryBuffer(buffer)->getBufferIdentifier().starts_with(shippedDir);
  };
  for (function_ref<bool(unsigned)> counts : {function_ref<bool(unsigned)>(isInMainFile), {isOwn}})
    for (StringRef kind : {"Op", "AttrOrTypeDef", "Dialect"}) {
      std::set<StringRef> found;
      for (const Record *def : records.getAllDerivedDefinitionsIfDefined(kind))
        if (counts(SrcMgr.FindBufferContainingLoc(def->getLoc().back())))
          found.insert(dialectOf(*def));
      if (found.size() > 1)
        PrintFatalError(path + " has several dialects; choose one of " + join(found, ", "));
      if (!found.empty())
        return found.begin()->str();
    }
  PrintFatalError(path + " defines no dialect");
}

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
  checkStringsAreUTF8(records);
  if (dialect.name.empty())
    dialect.name = chooseDialect(records, path, includeDirs.back());
  readOps(records, dialect);
  readEnums(records, dialect);
  if (dialect.definition)
    readDefinition(records, dialect);
  if (dialect.kinds)
    readKinds(records, dialect);
  SrcMgr = SourceMgr();

  std::vector<std::string> declared;
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("Dialect"))
    declared.push_back(def->getValueAsString("name").str());
  return declared;
}

} // namespace keel::pygen
