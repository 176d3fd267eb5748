// MLIR's own entry points, which Keel and mlir-opt both call.

#include "Modular/Modular.h"
#include "Modular/Passes.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Modular", "1.0.0",
          [](DialectRegistry *registry) { registry->insert<modular::ModularDialect>(); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Modular", "1.0.0", modular::registerModularPasses};
}
