// mlir.analysis.

#pragma once

#include "python/Errors.h"

namespace keel {

/// `root` is mlir._mlir_libs._mlir. Calls the rest in order.
void bindAnalysis(nb::module_ &root);

void bindDominance(nb::module_ &analysis);
void bindLiveness(nb::module_ &analysis);
void bindEffectQueries(nb::module_ &analysis);
void bindAliasing(nb::module_ &analysis);
void bindSlices(nb::module_ &analysis);
void bindCallGraph(nb::module_ &analysis);
void bindDataFlow(nb::module_ &analysis);

} // namespace keel
