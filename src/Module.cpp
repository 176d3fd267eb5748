#include "builtin/Bindings.h"
#include "dialects/Bindings.h"
#include "extras/Bindings.h"
#include "ir/Bindings.h"
#include "jit/Bindings.h"
#include "ods/Bindings.h"
#include "passes/Bindings.h"
#include "python/Enums.h"

NB_MODULE(_mlir, root) {
  using namespace keel;
  root.doc() = "Keel's native core.";
  // A daemon thread, or any library's cache, may rightly hold a context at exit.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));
  nb::module_ ir = root.def_submodule("ir", "Contexts, ops, values, types and attributes.");

  root.attr("_EnumType") = quickEnumType();

  bindCore(root, ir);
  bindBuiltin(ir);
  bindBulkEdits();
  bindModuleMerge();
  bindDisplay();
  bindPickling();
  bindNativeDialects(root);
  bindOds(root, ir);
  bindPasses(root);
  bindExecutionEngine(root);
  bindJit(root);

  nameCallsInErrors(root);
}
