// The native types, attributes and functions of single dialects.

#pragma once

#include "python/Errors.h"

namespace keel {

/// Gives `root`, which is mlir._mlir_libs._mlir, a submodule for each dialect below.
void bindNativeDialects(nb::module_ &root);

void bindAMDGPU(nb::module_ &module);
void bindBuilders(nb::module_ &module);
void bindGPU(nb::module_ &module);
void bindIRDL(nb::module_ &module);
void bindLinalg(nb::module_ &module);
void bindLLVM(nb::module_ &module);
void bindNVGPU(nb::module_ &module);
void bindPDL(nb::module_ &module);
void bindQuant(nb::module_ &module);
void bindSMT(nb::module_ &module);
void bindSparseTensor(nb::module_ &module);
void bindTransform(nb::module_ &module);

} // namespace keel
