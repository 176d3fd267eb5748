// How one type, attribute or parameter is stored and written. Whatever C++ would hold in a
// parameter or property is stored as an attribute.

#pragma once

#include "define/Loader.h"
#include "define/cpp/Datum.h"

#include "mlir/IR/OpImplementation.h"

namespace keel::define {

struct Syntax {
  enum class Kind : uint8_t {
    Attribute,
    Type,
    /// A string that is written as `@name`.
    Symbol,
    DenseArray,
    /// As a parameter: flags are written with their separators.
    Enum,
    /// As an op's attribute: several flags are one string.
    EnumKeyword,
    Integer,
    BigInteger,
    Bool,
    /// A bool that an optional group can stand for.
    Flag,
    Float,
    String,
    AffineMap,
    List,
    /// One that only C++ can write.
    Custom
  };

  Syntax() = default;
  Syntax(nb::handle described, Loader &loader, unsigned depth = 0);

  /// Whether `stored` is what this syntax stores.
  bool fits(mlir::Attribute stored) const;
  /// That in words.
  std::string describe() const;
  /// The C++ value of `stored`, and back. Null or undefined for what does not fit.
  Datum unwrap(mlir::Attribute stored) const;
  mlir::Attribute wrap(const Datum &value, mlir::MLIRContext *context) const;
  /// What a Python value stands for. `type` is that of a number, if known. May run Python code.
  mlir::Attribute convert(nb::handle value, mlir::Type type, Context &context) const;

  mlir::Type scalarType(mlir::MLIRContext *context) const;

  Kind kind = Kind::Attribute;
  /// Attribute, Type: one such as "!toy.box", which is then written without that name. Numbers and
  /// dense arrays: the type of a number. Custom: the key of the user's functions.
  std::string name;
  /// Also for an attribute that holds an enum, and is spelt `prefix`, case, `suffix`.
  std::shared_ptr<const Enum> cases;
  std::string prefix, suffix;
  /// For a list.
  std::shared_ptr<const Syntax> element;
  bool isBracketed = false;
  /// What an attribute starts with, if that tells an optional one from what follows it.
  char opening = 0;
};

/// How a format uses a value.
struct Usage {
  bool isOptional = false;
  bool isQualified = false;
  /// The type of an attribute, which is then not written.
  mlir::Type type = {};
};

mlir::OptionalParseResult parseValue(mlir::AsmParser &parser, const Syntax &syntax,
                                     const Usage &usage, mlir::Attribute &value);
mlir::OptionalParseResult parseValue(mlir::AsmParser &parser, const Syntax &syntax,
                                     const Usage &usage, mlir::Type &value);
void printValue(mlir::AsmPrinter &printer, const Syntax &syntax, const Usage &usage,
                mlir::Attribute value);
void printValue(mlir::AsmPrinter &printer, const Syntax &syntax, const Usage &usage,
                mlir::Type value);

/// An integer or float attribute as one of `type`, if that is of its kind; anything else as it is.
mlir::Attribute retyped(mlir::Attribute number, mlir::Type type);

} // namespace keel::define
