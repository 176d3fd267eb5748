// ODS predicates as C++ text, in which each named part is marked so that Python can replace it:
//
//   $named("Name" "OtherName", "File.td:12", (subject), (condition))

#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/TableGen/Record.h"

namespace keel::pygen {

/// "File.td:12".
std::string placeOf(const llvm::Record &def);

/// `text` with every `pattern` replaced.
std::string substitute(llvm::StringRef text, llvm::StringRef pattern, llvm::StringRef replacement);

class ConditionWriter {
public:
  explicit ConditionWriter(const llvm::RecordKeeper &records);

  /// The condition of a Constraint or a PredTrait, which its summary names too. Empty for none.
  std::string write(const llvm::Record &constraint) const;

private:
  using Substitution = std::pair<llvm::StringRef, llvm::StringRef>;

  std::string write(const llvm::Record &predicate, llvm::ArrayRef<Substitution> around) const;
  std::string combine(const llvm::Record &predicate, llvm::ArrayRef<Substitution> around) const;

  /// The named records that stand for each predicate, in order of definition.
  llvm::DenseMap<const llvm::Record *, llvm::SmallVector<const llvm::Record *, 1>> namesakes;
};

} // namespace keel::pygen
