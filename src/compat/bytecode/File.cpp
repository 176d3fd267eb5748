#include "compat/bytecode/File.h"

using llvm::StringRef;

namespace keel::bytecode {
namespace {

void readHeader(File &file, Bytes &bytes) {
  constexpr size_t magicSize = 4;
  bytes.take(magicSize);
  file.version = bytes.number();
  if (file.version > Version::kVersion)
    return bytes.fail("its version, " + llvm::Twine(file.version) +
                      ", is newer than this release of MLIR reads");
  size_t producerSize = std::min(bytes.rest().find('\0'), bytes.size());
  bytes.take(producerSize + 1);
  file.header = file.contents.drop_back(bytes.size());
}

void readSections(File &file, Bytes &bytes) {
  constexpr uint8_t isAligned = 0x80;
  while (!bytes.empty()) {
    uint8_t tag = bytes.byte(), id = tag & ~isAligned;
    if (!bytes.checkIndex(id, Section::kNumSections, "kind of section"))
      return;
    if (file.sections[id])
      return bytes.fail("a section comes twice");
    uint64_t size = bytes.number();
    if (tag & isAligned)
      bytes.skipPadding(bytes.number(), file.contents.begin());
    file.sections[id] = bytes.take(size).rest();
  }
}

void readStrings(File &file) {
  Bytes bytes = file.read(Section::kString);
  file.strings.resize(bytes.count("strings"));
  // The sizes come in reverse, and count a final null.
  std::vector<uint64_t> sizes(file.strings.size());
  for (uint64_t &size : llvm::reverse(sizes))
    size = bytes.number();
  for (auto [string, size] : llvm::zip(file.strings, sizes)) {
    string = bytes.take(size).rest();
    if (!string.consume_back(StringRef("\0", 1)))
      return bytes.fail("a string has no end");
  }
  bytes.expectEnd("the strings");
}

/// A group is a dialect, a count, and that many items.
void readGroups(File &file, Bytes &bytes, llvm::function_ref<void(StringRef dialect)> readItem) {
  while (!bytes.empty()) {
    StringRef dialect = bytes.lookUp(file.dialects, bytes.number(), "dialect");
    for (size_t left = bytes.count("items of a dialect"); left; --left)
      readItem(dialect);
  }
}

void readDialects(File &file) {
  Bytes bytes = file.read(Section::kDialect);
  for (size_t left = bytes.count("dialects"); left; --left) {
    auto [index, hasVersion] = file.version >= Version::kDialectVersioning
                                   ? bytes.numberAndFlag()
                                   : std::pair(bytes.number(), false);
    StringRef name = file.dialects.emplace_back(bytes.lookUp(file.strings, index, "string"));
    if (hasVersion && bytes.byte() != Section::kDialectVersions)
      bytes.fail("a dialect's version is missing");
    if (hasVersion)
      file.dialectVersions[name] = bytes.takeBlob().rest();
  }
  if (file.version >= Version::kElideUnknownBlockArgLocation)
    bytes.count("op names");
}

void readEntries(File &file) {
  Bytes table = file.read(Section::kAttrTypeOffset), data = file.read(Section::kAttrType);
  size_t numAttributes = table.count("attributes"), numTypes = table.count("types");
  file.attributes.reserve(numAttributes);
  readGroups(file, table, [&](StringRef dialect) {
    auto [size, isEncoded] = table.numberAndFlag();
    auto &entries = file.attributes.size() < numAttributes ? file.attributes : file.types;
    entries.push_back({dialect, data.take(size).rest(), !isEncoded});
  });
  if (file.attributes.size() != numAttributes || file.types.size() != numTypes)
    table.fail("the table of attributes and types is damaged");
}

void readResources(File &file) {
  Bytes table = file.read(Section::kResourceOffset), data = file.read(Section::kResource);
  if (table.empty())
    return;
  auto readString = [&] { return table.lookUp(file.strings, table.number(), "string"); };
  auto readResource = [&](StringRef dialect) -> File::Resource {
    StringRef key = readString(), value = data.take(table.number()).rest();
    return {dialect, key, value, static_cast<mlir::AsmResourceEntryKind>(table.byte())};
  };
  for (size_t groups = table.count("groups of resources"); groups; --groups) {
    file.externalResourceGroups.push_back(readString());
    for (size_t left = table.count("resources"); left; --left)
      readResource({});
  }
  readGroups(file, table,
             [&](StringRef dialect) { file.resources.push_back(readResource(dialect)); });
}

void appendNumber(std::string &out, uint64_t number) {
  // Nothing in memory is so large as to need the nine-byte form.
  unsigned size = llvm::divideCeil(llvm::bit_width(number | 1), 7);
  uint64_t encoded = (number << 1 | 1) << (size - 1);
  for (; size; --size, encoded >>= 8)
    out.push_back(static_cast<char>(encoded));
}

} // namespace

File::File(StringRef contents) : contents(contents) {
  Bytes bytes = read(contents);
  readHeader(*this, bytes);
  readSections(*this, bytes);
  readStrings(*this);
  readDialects(*this);
  readEntries(*this);
  readResources(*this);
  if (Bytes properties = read(Section::kProperties); !properties.empty())
    properties.count("properties");
}

std::string File::withIndicesForEntries() const {
  std::string table, indices;
  appendNumber(table, attributes.size());
  appendNumber(table, types.size());
  for (size_t count : {attributes.size(), types.size()}) {
    if (!count)
      continue;
    // One group, of whichever dialect is first.
    appendNumber(table, 0);
    appendNumber(table, count);
    for (size_t index = 0; index < count; ++index) {
      size_t start = indices.size();
      appendNumber(indices, index);
      appendNumber(table, (indices.size() - start) << 1 | /*isEncoded=*/1);
    }
  }

  auto kept = sections;
  kept[Section::kAttrTypeOffset] = table;
  kept[Section::kAttrType] = indices;
  kept[Section::kResourceOffset] = kept[Section::kResource] = std::nullopt;
  std::string result = header.str();
  for (auto [id, section] : llvm::enumerate(kept)) {
    if (!section)
      continue;
    result.push_back(static_cast<char>(id));
    appendNumber(result, section->size());
    result += *section;
  }
  return result;
}

} // namespace keel::bytecode
