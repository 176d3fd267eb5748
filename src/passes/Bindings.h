// mlir.passmanager, mlir.rewrite and the native half of the transform interpreter.

#pragma once

#include "python/Errors.h"

namespace keel {

/// `root` is mlir._mlir_libs._mlir. Calls the rest in order.
void bindPasses(nb::module_ &root);

void bindExternalPass(nb::module_ &passManager);
void bindNamedPasses(nb::module_ &passManager);
void bindCatalogue(nb::module_ &passManager);
void bindPassManager(nb::module_ &passManager);
void bindPatternRewriter(nb::module_ &rewrite);
void bindPatternSets(nb::module_ &rewrite);
void bindTypeConverter(nb::module_ &rewrite);
void bindConversionRewriter(nb::module_ &rewrite);
void bindConversionTarget(nb::module_ &rewrite);
void bindConversionPatterns(nb::module_ &rewrite);
void bindConversion(nb::module_ &rewrite);
void bindPdl(nb::module_ &rewrite);
void bindDrivers(nb::module_ &rewrite);
void bindInterpreter(nb::module_ &interpreter);

} // namespace keel
