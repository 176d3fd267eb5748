// What MLIR's conversion driver knows about the replacements that it has put off.
//
// LLVM 22 builds materializations only after it has destroyed the old IR, and so cannot roll back
// when one is missing. To build them first, Keel has to ask what no public header tells. These are
// declarations of functions in MLIR's archive, so the link fails if a release changes one.

#pragma once

#include "mlir/Transforms/DialectConversion.h"

struct mlir::detail::ConversionPatternRewriterImpl {
  bool wasOpReplaced(Operation *op) const;
  /// Whether it was replaced, or lies in an op that is recursively legal.
  bool isOpIgnored(Operation *op) const;
  /// With no `desiredTypes`, the last values in the chain of replacements that starts at `from`.
  SmallVector<Value, 1> lookupOrDefault(Value from, TypeRange desiredTypes,
                                        bool skipPureTypeConversions) const;
  /// What takes the place of a replaced value. It has the same type, and so may be a new cast.
  Value findOrBuildReplacementValue(Value value, const TypeConverter *converter);
};

namespace keel {

/// "source" or "target" for a cast that the driver made under attachDebugMaterializationKind.
constexpr llvm::StringLiteral castKindName = "__kind__";

inline bool isDriversCast(mlir::Operation *op) {
  return llvm::isa_and_present<mlir::UnrealizedConversionCastOp>(op) &&
         op->getDiscardableAttr(castKindName);
}

} // namespace keel
