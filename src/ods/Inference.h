// Calling MLIR's type inference, which casts and indexes without checking.

#pragma once

#include "context/Boundary.h"
#include "ods/Spec.h"

#include "mlir/IR/Region.h"

namespace keel::ods {

/// The spec of an op, for which its dialect's module may be imported; or null.
const OpSpec *loadSpec(llvm::StringRef name);

/// Runs `infer`, which passes the parts of `op` to an inference interface. First checks them
/// against what ODS promises that code, if there is a `spec`. Returns false, with the reason as a
/// diagnostic of `call`, if they do not fit, if `infer` fails or if it crashes.
[[nodiscard]] bool runInference(Boundary &call, mlir::Operation *op, const OpSpec *spec,
                                llvm::function_ref<mlir::LogicalResult()> infer);

/// Whether `type`, which inference has returned, is a type at all. After a wrong cast it can be any
/// field of another kind of type. Call it inside runInference().
bool isRealType(mlir::Type type, mlir::MLIRContext *context);

/// Asks the InferTypeOpInterface of `op` for its result types. Without `regions`, those of `op`
/// count. Fails as runInference() does.
[[nodiscard]] bool inferResultTypes(Boundary &call, mlir::Operation *op, const OpSpec *spec,
                                    llvm::SmallVectorImpl<mlir::Type> &types,
                                    std::optional<mlir::RegionRange> regions = std::nullopt);

bool infersResultTypes(mlir::OperationName name);

} // namespace keel::ods
