// mlir.translate.

#pragma once

#include "python/Errors.h"

namespace keel {

/// `root` is mlir._mlir_libs._mlir. Calls the rest in order.
void bindTranslate(nb::module_ &root);

void bindLlvmIR(nb::module_ &translate, nb::module_ &dialect);
void bindMachineCode(nb::module_ &translate);
void bindCpp(nb::module_ &translate);
void bindSpirv(nb::module_ &translate);

} // namespace keel
