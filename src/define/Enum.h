// An enum of a dialect: its cases, their spellings and the attributes that hold them.

#pragma once

#include "define/Entry.h"

#include "mlir/IR/Attributes.h"

namespace keel::define {

class Enum {
public:
  explicit Enum(const Entry &entry);

  bool hasFlags() const { return !separator.empty(); }
  bool isSeparatedByCommas() const { return llvm::StringRef(separator).contains(','); }

  std::optional<uint64_t> valueOfSymbol(llvm::StringRef symbol) const;
  /// Of one spelling or, for flags, of several with separators.
  std::optional<uint64_t> valueOfText(llvm::StringRef text) const;
  /// Of a member of a Python enum, a number or a spelling. Throws for anything else.
  uint64_t valueOfObject(nb::handle object) const;
  /// Nothing unless `attribute` holds a case.
  std::optional<uint64_t> valueOf(mlir::Attribute attribute) const;

  bool contains(uint64_t value) const;
  /// These two need a value that the enum contains.
  std::string spell(uint64_t value) const;
  mlir::Attribute attributeOf(uint64_t value, mlir::MLIRContext *context) const;

  /// "a, b, c".
  std::string listCases() const;

private:
  struct Case {
    std::string symbol, spelling;
    uint64_t value;
  };
  const Case *find(uint64_t value) const;

  std::vector<Case> cases;
  /// That of its integer attribute; 0 if its cases are stored as strings.
  unsigned width;
  std::string separator;
  bool prefersGroups;
};

} // namespace keel::define
