// ir.MemoryEffect, ir.SideEffectResource and ir.MemoryEffectInstance.

#pragma once

#include "lifetime/Refs.h"
#include "python/Conversions.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace keel::ods {

using EffectList = Annotated<"list[mlir.ir.MemoryEffectInstance]">;

/// `effects` are about IR that can be reached from `op`; without one, about no IR at all.
EffectList wrapEffects(llvm::ArrayRef<mlir::MemoryEffects::EffectInstance> effects,
                       const OpRef &op = {});

/// Appends the instances in `items`, or throws and appends none. They must be about the IR of `op`.
void unwrapEffects(nb::handle items, const OpRef &op,
                   llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects);

void bindEffects(nb::module_ &ir);

} // namespace keel::ods
