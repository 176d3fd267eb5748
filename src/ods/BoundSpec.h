// What a spec means in one context: names are looked up once, not for every op.

#pragma once

#include "ods/Draft.h"

namespace keel::ods {

class BoundSpec {
public:
  /// Loads the op's dialect. Throws ValueError if the context does not allow the op.
  BoundSpec(Context &context, const OpSpec &spec, llvm::StringRef opName);
  /// The context's own, which lives as long as the context.
  static BoundSpec &in(Context &context, const OpSpec &spec);

  mlir::OperationName name() const { return opName; }
  mlir::StringAttr attributeName(const Member &member) const {
    return llvm::cast<mlir::StringAttr>(entryOf(member));
  }
  /// The type of a result whose source is text.
  mlir::Type type(const Member &result) const {
    return llvm::cast<mlir::TypeAttr>(entryOf(result)).getValue();
  }
  /// The attribute that holds the sizes of the operand or result groups.
  mlir::NamedAttribute segmentSizes(Kind kind, llvm::ArrayRef<int32_t> sizes);
  /// Default properties but for the native ones in `values`. Good until Python code runs.
  mlir::OpaqueProperties properties(llvm::ArrayRef<mlir::NamedAttribute> values,
                                    mlir::Location location);

private:
  mlir::OpaqueProperties addPrototype(llvm::ArrayRef<mlir::NamedAttribute> values,
                                      mlir::Location location);

  /// An op that exists only for its properties.
  struct Prototype {
    llvm::SmallVector<mlir::NamedAttribute, 1> values;
    LooseOp op;
  };

  mlir::Attribute entryOf(const Member &member) const {
    return entries[&member - spec.members.begin()];
  }

  Context &context;
  const OpSpec &spec;
  mlir::OperationName opName;
  /// For each member, its name or its type.
  llvm::SmallVector<mlir::Attribute, 8> entries;
  std::optional<mlir::NamedAttribute> recentSizes[2];
  llvm::SmallVector<Prototype, 1> prototypes;
};

} // namespace keel::ods
