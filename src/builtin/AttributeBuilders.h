// The registry behind ir.AttrBuilder: how a Python value becomes an attribute of an ODS kind.

#pragma once

#include "context/Context.h"

#include "mlir/IR/Attributes.h"

namespace keel {

struct AttributeBuilder {
  /// Called as `callable(value, context=context)`; null while the kind has no builder.
  nb::object callable;
  /// What `callable` does, for as long as that is a stock builder. It may run Python code. A null
  /// result means no attribute, as from a false UnitAttr.
  mlir::Attribute (*native)(nb::handle value, Context &context) = nullptr;
  /// Whether this only answers to a later release's name, `dialect.kind`. Op constructors pass
  /// over it, so that replacing the builder of `kind` still has its effect.
  bool isAlias = false;
};

/// The entry of a kind such as "I64Attr". It is made on demand and never moves.
AttributeBuilder &attributeBuilder(llvm::StringRef kind);

} // namespace keel
