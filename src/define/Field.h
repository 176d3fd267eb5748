// One member of an op, or one parameter of a type or attribute.

#pragma once

#include "define/Constraint.h"
#include "define/Syntax.h"
#include "ods/Table.h"

namespace keel {
struct AttributeBuilder;
} // namespace keel

namespace keel::define {

using ods::Arity;
using ods::Kind;

/// Never moves, since its constraint and constants point at it.
struct Field {
  void read(const Entry &entry, Loader &loader);

  bool isAttribute() const { return kind == Kind::Attribute || kind == Kind::Property; }
  bool mayBeAbsent() const { return arity != Arity::One; }

  /// The constraint in words.
  std::string describe() const;
  bool accepts(mlir::Attribute value, Bindings &bindings) const;
  /// What a Python value stands for. May run Python code.
  mlir::Attribute convert(nb::handle value, Context &context) const;

  mlir::Type builtType(mlir::MLIRContext *context) const {
    return llvm::dyn_cast_if_present<mlir::Type>(type.get(context));
  }
  /// Made when the dialect was loaded.
  mlir::Attribute defaultValue() const {
    return llvm::dyn_cast_if_present<mlir::Attribute>(fallback.peek());
  }

  std::string name;
  Kind kind = Kind::Attribute;
  Arity arity = Arity::One;
  std::string summary;
  Constraint constraint;
  Syntax syntax;
  /// The one type that a value, or a typed attribute, can have.
  Constant type;
  Constant fallback;
  /// Whether the constraint and the default are about a C++ value, and not its attribute.
  bool isUnwrapped = false;
  /// Whether this parameter is the type of its attribute, which MLIR writes after a colon.
  bool isSelfType = false;
  /// The key of the user's functions that parse and print it, if C++ does that.
  std::string writtenBy;
  const AttributeBuilder *builder = nullptr;
};

/// A trait that is stated as a predicate.
struct Condition {
  std::string summary;
  Constraint constraint;
};
std::vector<Condition> readConditions(const Entry &owner, Loader &loader, Members members);

/// The C++ method that gives a field.
std::string accessorOf(llvm::StringRef name);
/// The field that `$name`, or the C++ method `name`, means.
std::optional<size_t> findField(llvm::ArrayRef<Field> fields, llvm::StringRef name,
                                bool isAccessor = false);

} // namespace keel::define
