// A type or an attribute that is defined at run time. Its parameters are attributes.

#pragma once

#include "define/format/Format.h"

namespace keel::define {

class Parametric {
public:
  Parametric(const Entry &entry, bool isType, Loader &loader);

  /// Null for a type or attribute of any other origin.
  static const Parametric *of(Subject subject);
  /// By a name such as "!toy.box".
  static const Parametric *find(llvm::StringRef name, mlir::MLIRContext *context);

  /// Each registers its storage, and returns what `dialect` must add.
  mlir::AbstractType declareType(mlir::Dialect &dialect) const;
  mlir::AbstractAttribute declareAttribute(mlir::Dialect &dialect) const;

  /// Takes a value, or null, for each parameter, and checks nothing.
  Subject get(llvm::ArrayRef<mlir::Attribute> parameters, mlir::MLIRContext *context) const;
  /// Fills in defaults and verifies. Null after an error. Must run inside a Boundary, if
  /// callsPython().
  Subject getChecked(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                     llvm::MutableArrayRef<mlir::Attribute> parameters,
                     mlir::MLIRContext *context) const;
  bool callsPython() const { return usesPython; }

  /// What follows the name. `type` is the one that follows an attribute, if any.
  Subject parseBody(mlir::AsmParser &parser, mlir::Type type) const;
  void printBody(mlir::AsmPrinter &printer, llvm::ArrayRef<mlir::Attribute> parameters) const;

  const bool isType;
  /// "toy.box", and "box".
  const std::string name, mnemonic;
  /// The same in every context.
  const mlir::TypeID typeID;
  const nb::handle cls;
  std::vector<Field> fields;
  /// The names of its traits and interfaces in C++.
  std::vector<std::string> traits;

private:
  mlir::detail::InterfaceMap interfaces() const;

  std::vector<Condition> conditions;
  std::optional<Format> format;
  nb::handle verifier;
  bool usesPython;
};

mlir::TypeID typeIDOf(Subject subject);
/// Whether it is of the kind "!toy.box" or "#toy.pair", wherever that is defined.
bool isNamed(Subject subject, llvm::StringRef name);
/// Those of a Parametric, or of what IRDL defined; otherwise none.
llvm::ArrayRef<mlir::Attribute> parametersOf(Subject subject);
/// The type or attribute `name` with these C++ values, or null. One that C++ defines can have none.
Subject buildNamed(llvm::StringRef name, llvm::ArrayRef<Datum> values, mlir::MLIRContext *context);

} // namespace keel::define
