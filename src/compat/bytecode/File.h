// The sections and tables of a bytecode file.

#pragma once

#include "compat/bytecode/Bytes.h"

#include "mlir/Bytecode/Encoding.h"
#include "mlir/IR/AsmState.h"

#include <array>
#include <optional>
#include <vector>

namespace keel::bytecode {

using Section = mlir::bytecode::Section::ID;
using Version = mlir::bytecode::BytecodeVersion;

/// Points into the file's bytes. The tables are complete only if there is no `damage`.
struct File {
  /// An attribute or a type.
  struct Entry {
    llvm::StringRef dialect, data;
    /// Whether `data` is what the printer writes, rather than the dialect's own encoding.
    bool isText;
  };

  struct Resource {
    llvm::StringRef dialect, key, data;
    mlir::AsmResourceEntryKind kind;
  };

  explicit File(llvm::StringRef contents);

  Bytes read(llvm::StringRef part) { return {part, damage}; }
  Bytes read(Section section) { return read(sections[section].value_or(contents.take_back(0))); }

  /// The same file without resources, and with each attribute and type replaced by its own index.
  std::string withIndicesForEntries() const;

  llvm::StringRef contents, header;
  Damage damage;
  uint64_t version = 0;
  std::array<std::optional<llvm::StringRef>, Section::kNumSections> sections;
  std::vector<llvm::StringRef> strings, dialects, externalResourceGroups;
  llvm::StringMap<llvm::StringRef> dialectVersions;
  std::vector<Entry> attributes, types;
  std::vector<Resource> resources;
};

} // namespace keel::bytecode
