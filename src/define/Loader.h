// What the parts of a dialect share while they are read from its definition.

#pragma once

#include "context/Context.h"
#include "define/Enum.h"

namespace keel::define {

class Constant;

/// C++ that has no counterpart here, and for which the user gave no function.
struct Missing {
  /// The key under which to give one.
  std::string name;
  std::string where;
  std::string reason;
};

class Loader {
public:
  /// Without a `context` the definition is only checked.
  Loader(Entry dialect, Context *context);

  /// Keeps a Python object for as long as the dialect. None becomes null.
  nb::handle keep(nb::handle object);
  /// The user's function of that name, kept; or null.
  nb::handle supplied(llvm::StringRef name);

  /// Starts on an op, a type or an attribute.
  void enter(llvm::StringRef name, const Entry &entry);
  /// Notes that `owner` cannot be loaded.
  void lack(const Missing &what);
  /// Throws if anything is lacking.
  void checkNothingLacks() const;

  std::shared_ptr<const Enum> enumNamed(llvm::StringRef key);
  /// The key in the table `table` that a C++ name means, with all or part of its namespace; or "".
  std::string resolve(llvm::StringRef table, llvm::StringRef cppName) const;

  const Entry dialect;
  Context *const context;
  nb::list kept;
  /// The op, type or attribute that is being read, and its place in a .td file.
  std::string owner, where;
  /// Its methods for custom directives.
  Entry directives{nb::none()};
  /// Those that Python makes, and that need nothing of this dialect.
  std::vector<const Constant *> earlyConstants;
  /// C++ traits that nothing stands for, as (name, place, owner).
  nb::list unknownTraits;

private:
  nb::list missing;
  llvm::StringMap<std::shared_ptr<const Enum>> enums;
};

/// A C++ name without `::`, `mlir::`, `llvm::` or `std::` before it.
llvm::StringRef plainName(llvm::StringRef cppName);
/// What follows its last `::`.
inline llvm::StringRef lastName(llvm::StringRef cppName) {
  return cppName.substr(cppName.rfind(':') + 1);
}

} // namespace keel::define
