// The declarative syntax of an op, a type or an attribute. Check.cpp makes it; Parse.cpp and
// Print.cpp follow it.

#pragma once

#include "define/Field.h"
#include "define/format/Element.h"

#include "llvm/ADT/BitVector.h"

namespace keel::define {

/// What has been parsed for a variable.
struct Parsed {
  llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand, 1> operands;
  llvm::SmallVector<mlir::Type, 1> types;
  mlir::Attribute attribute;
  llvm::SmallVector<std::unique_ptr<mlir::Region>, 0> regions;
  llvm::SmallVector<mlir::Block *, 1> successors;
  /// Those of the inner groups of a nested operand.
  llvm::SmallVector<int32_t, 0> sizes;
};

/// What there is to print for a variable.
struct Printed {
  mlir::ValueRange values;
  mlir::Attribute attribute;
  llvm::MutableArrayRef<mlir::Region> regions;
  mlir::BlockRange successors;
  llvm::ArrayRef<int32_t> sizes;
};

/// An op's format has these variables too, after its members.
enum Whole : uint8_t {
  allOperands,
  allResults,
  allRegions,
  allSuccessors,
  attrDict,
  propDict,
  numWholes
};

class Format {
public:
  /// Throws ValueError for a bad `text`. `fields` must outlive this.
  Format(std::string text, llvm::ArrayRef<Field> fields, bool isOfOp, Loader &loader);

  size_t numVariables() const { return fields.size() + (isOfOp ? numWholes : 0); }
  unsigned variableOf(Whole whole) const { return fields.size() + whole; }
  const Field &fieldOf(unsigned variable) const;
  bool writes(unsigned variable) const { return written[variable]; }
  bool writesTypesOf(unsigned variable) const { return typesWritten[variable]; }

  /// Throws as the constructor does, about the format as a whole.
  [[noreturn]] void fail(const llvm::Twine &message) const {
    fail(llvm::StringRef(text).rtrim().size(), message);
  }

  /// Both take one item for each variable. The parser and the printer of an op must be an op's.
  mlir::ParseResult parse(mlir::AsmParser &parser, llvm::MutableArrayRef<Parsed> parts) const;
  void print(mlir::AsmPrinter &printer, llvm::ArrayRef<Printed> parts, mlir::Operation *op,
             bool impliesTerminators = false) const;
  /// The first custom directive that cannot print its parts, or null.
  const Element *findUnprintable(llvm::ArrayRef<Printed> parts) const;
  bool hasStockDirectives() const { return !stockCalls.empty(); }

private:
  class Checker;
  class Parser;
  class Printer;

  [[noreturn]] void fail(size_t offset, const llvm::Twine &message) const {
    throwBadFormat(text, offset, message);
  }

  std::string text;
  llvm::ArrayRef<Field> fields;
  bool isOfOp;
  std::vector<Element> elements;
  llvm::BitVector written, typesWritten;
  std::vector<Element> stockCalls;
};

inline bool isBlank(const Element &element) {
  using enum Element::Tag;
  return element.tag == Space || element.tag == NoSpace || element.tag == Newline;
}

/// The code behind a `custom<Name>(...)`, whose arguments are the children of `call`.
class Directive {
public:
  virtual ~Directive() = default;

  /// Nothing, if `isOptional` and what it parses is not there.
  virtual mlir::OptionalParseResult parse(mlir::AsmParser &parser, const Format &format,
                                          const Element &call, llvm::MutableArrayRef<Parsed> parts,
                                          bool isOptional) const = 0;
  /// `op` is null in a type or an attribute.
  virtual void print(mlir::AsmPrinter &printer, const Format &format, const Element &call,
                     llvm::ArrayRef<Printed> parts, mlir::Operation *op) const = 0;
  /// False if the parts contradict each other, which only a verifier in C++ would have noticed.
  virtual bool canPrint(const Element & /*call*/, llvm::ArrayRef<Printed> /*parts*/) const {
    return true;
  }
};

/// One of MLIR's own, if the arguments fit it; or null.
std::shared_ptr<Directive> findStockDirective(const Format &format, const Element &call);
/// One whose functions the user has given; or null.
std::shared_ptr<Directive> findPythonDirective(const Element &call, bool isOfOp, Loader &loader);

} // namespace keel::define
