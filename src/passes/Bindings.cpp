#include "passes/Bindings.h"

namespace keel {

void bindPasses(nb::module_ &root) {
  nb::module_ passManager = root.def_submodule("passmanager", "Pipelines of passes.");
  bindExternalPass(passManager);
  bindNamedPasses(passManager);
  bindCatalogue(passManager);
  bindPassManager(passManager);

  nb::module_ rewrite = root.def_submodule("rewrite", "Rewrite patterns and their drivers.");
  bindPatternRewriter(rewrite);
  bindTypeConverter(rewrite);
  bindConversionRewriter(rewrite);
  bindConversionTarget(rewrite);
  bindPatternSets(rewrite);
  bindConversionPatterns(rewrite);
  bindConversion(rewrite);
  bindPdl(rewrite);
  bindDrivers(rewrite);

  nb::module_ interpreter =
      root.def_submodule("transform_interpreter", "Runs the transform dialect.");
  bindInterpreter(interpreter);
}

} // namespace keel
