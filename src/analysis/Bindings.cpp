#include "analysis/Bindings.h"

namespace keel {

void bindAnalysis(nb::module_ &root) {
  nb::module_ analysis = root.def_submodule("analysis", "MLIR's analyses.");
  bindDominance(analysis);
  bindLiveness(analysis);
  bindEffectQueries(analysis);
  bindAliasing(analysis);
  bindSlices(analysis);
  bindCallGraph(analysis);
  bindDataFlow(analysis);
}

} // namespace keel
