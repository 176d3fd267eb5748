// The definitions of the members of ops, and of the parameters of types and attributes.

#pragma once

#include "Conditions.h"

#include "mlir/TableGen/AttrOrTypeDef.h"
#include "mlir/TableGen/Operator.h"
#include "llvm/Support/JSON.h"

namespace keel::pygen {

/// A C++ name without spaces, and without `::`, `mlir::`, `llvm::` or `std::` before it.
std::string plainName(llvm::StringRef cppName);

/// "!toy.box" or "#toy.pair".
std::string definedName(const llvm::Record &def);
/// The word after the dialect's name.
std::string mnemonicOf(const llvm::Record &def);

/// The key of an EnumInfo among a definition's enums.
std::string enumKey(const llvm::Record &info);

class FieldWriter {
public:
  explicit FieldWriter(const llvm::RecordKeeper &records);

  /// A region, a successor or anything else of which only the constraint matters.
  llvm::json::Object write(const llvm::Record &constraint) const;
  llvm::json::Object write(const mlir::tblgen::NamedTypeConstraint &values) const;
  llvm::json::Object write(const mlir::tblgen::Attribute &attribute) const;
  llvm::json::Object write(const mlir::tblgen::Property &property) const;
  llvm::json::Object write(const mlir::tblgen::AttrOrTypeParameter &parameter) const;
  /// How a value of a C++ type is written in the IR.
  llvm::json::Array syntaxOf(llvm::StringRef cppType) const;

private:
  llvm::json::Array syntaxOfClass(llvm::StringRef name, bool isType) const;
  llvm::json::Array syntaxOfProperty(const llvm::Record &def) const;

  ConditionWriter conditions;
  /// Types, attributes, their interfaces and enums, by their C++ names with and without namespace.
  llvm::StringMap<const llvm::Record *> classes;
};

} // namespace keel::pygen
