// A plug-in's kinds of type and attribute, as the C++ that mlir-pygen writes shows them to Keel.
// Plug-ins compile this header, perhaps as C++17.

#pragma once

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/APSInt.h"

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace keel::plugins {

/// A value between Python and C++.
struct Parameter { // NOLINT(bugprone-exception-escape): the check misreads std::variant.
  using Absent = std::monostate;
  /// Of a C++ type that has no counterpart in Python.
  struct Opaque {};
  using List = std::vector<Parameter>;

  std::variant<Absent, Opaque, bool, llvm::APSInt, double, std::string, mlir::Type, mlir::Attribute,
               mlir::AffineMap, List>
      value;
};

/// One call of a builder.
struct Request {
  mlir::MLIRContext *context;
  llvm::ArrayRef<Parameter> given;
  llvm::function_ref<mlir::InFlightDiagnostic()> emitError;

  /// The first of `given` that does not convert to its C++ type.
  std::optional<size_t> wrong = std::nullopt;
  /// What the converted values point into.
  std::vector<std::shared_ptr<void>> kept = {};
};

struct Kind {
  /// Such as "!poly.poly". Null in the entry that ends a table.
  const char *name;
  mlir::TypeID (*typeID)();
  const char *dialect;
  mlir::TypeID (*dialectID)();
  /// The names and C++ types of the builder's parameters.
  std::vector<std::pair<const char *, const char *>> parameters;
  /// Absent after an error. Null if there is no builder.
  Parameter (*build)(Request &);
  /// A parameter of the type or attribute that `storage` is the opaque pointer of.
  Parameter (*read)(const void *storage, size_t index);
};

} // namespace keel::plugins
