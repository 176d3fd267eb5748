// The parts of a format in ODS's language.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <memory>
#include <string>
#include <vector>

namespace keel::define {

class Directive;

struct Element {
  enum class Tag : uint8_t {
    Literal,
    Space,
    NoSpace,
    Newline,
    /// `$name`; also `operands`, `results`, `regions`, `successors` and `params`.
    Variable,
    /// `type(...)` of a variable.
    Types,
    FunctionalType,
    AttrDict,
    PropDict,
    Struct,
    Custom,
    /// Quoted C++, as an argument of a custom directive.
    Code,
    /// `(children)?` or `(children) : (otherwise)?`.
    Group,
    /// `oilist(...)`, whose children are groups that start with their keywords.
    Clauses
  };

  Tag tag;
  /// Where it starts in the format.
  size_t offset = 0;
  /// A literal, a name, or C++. That of a variable keeps its `$`.
  std::string text = {};
  std::vector<Element> children = {}, otherwise = {};
  bool isQualified = false;
  /// `ref(...)`: a directive reads what has been parsed already.
  bool isReference = false;
  /// `^`: its group is written if it is there.
  bool isAnchor = false;

  // Format fills in the rest.
  unsigned variable = 0;
  bool hasSpaceBefore = false;
  /// A unit attribute that its group stands for.
  bool isImplied = false;
  std::shared_ptr<const Directive> directive = nullptr;
};

/// Throws a ValueError that shows the place `offset` in `format`.
[[noreturn]] void throwBadFormat(llvm::StringRef format, size_t offset, const llvm::Twine &message);

/// Throws as above unless `format` is well formed.
std::vector<Element> readElements(llvm::StringRef format);

} // namespace keel::define
