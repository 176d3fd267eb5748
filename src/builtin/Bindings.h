// The parts of mlir.ir that this folder binds. bindBuiltin() calls the rest in order.

#pragma once

#include "python/Errors.h"

namespace keel {

void bindBuiltin(nb::module_ &ir);

void bindAffineExpr(nb::module_ &ir);
void bindAffineMap(nb::module_ &ir);
void bindAttributeBuilders(nb::module_ &ir);
void bindAttributes(nb::module_ &ir);
void bindContainerAttributes(nb::module_ &ir);
void bindDenseElements(nb::module_ &ir);
void bindDenseResource(nb::module_ &ir);
void bindShapedTypes(nb::module_ &ir);
void bindTypes(nb::module_ &ir);

} // namespace keel
