// From .td files to the model. An error is printed with its file and line, and ends the process.

#pragma once

#include "Model.h"

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Record;
class RecordKeeper;
} // namespace llvm

namespace keel::pygen {

/// Adds the ops of `dialect`, and all enums, that `path` defines or includes. A dialect without a
/// name becomes the one that the file is about. Returns the names of those that it declares.
std::vector<std::string> readFile(llvm::StringRef path, llvm::ArrayRef<std::string> includeDirs,
                                  Dialect &dialect);

void readOps(const llvm::RecordKeeper &records, Dialect &dialect);
void readEnums(const llvm::RecordKeeper &records, Dialect &dialect);
/// After the two above.
void readDefinition(const llvm::RecordKeeper &records, Dialect &dialect);
void readKinds(const llvm::RecordKeeper &records, Dialect &dialect);

/// How to spell an EnumAttr; nothing for one whose syntax is written in C++.
std::optional<EnumBuilder> readDialectAttribute(const llvm::Record &def);

/// Reduces a type constraint, which is C++ text, to the kinds of type that can satisfy it.
class TypeKindReader {
public:
  explicit TypeKindReader(const llvm::RecordKeeper &records);

  /// Every type that satisfies `predicate` is of one of these kinds. Empty if that is not known.
  std::vector<std::string> read(const llvm::Record &predicate) const;

private:
  std::vector<std::string> readCondition(llvm::StringRef condition) const;

  llvm::StringMap<std::string> kindOfClass;
};

} // namespace keel::pygen
