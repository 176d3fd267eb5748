#include "analysis/Bindings.h"
#include "builtin/Bindings.h"
#include "context/Context.h"
#include "define/Bindings.h"
#include "dialects/Bindings.h"
#include "extras/Bindings.h"
#include "ir/Bindings.h"
#include "jit/Bindings.h"
#include "ods/Bindings.h"
#include "passes/Bindings.h"
#include "platform/CrashGuard.h"
#include "platform/Interpreters.h"
#include "plugins/Bindings.h"
#include "python/Enums.h"
#include "translate/Bindings.h"

#include <pthread.h>

namespace {

void startProcess() {
  using namespace keel;
  guardLlvmErrors();
  if (!Watch::start())
    throw std::runtime_error(
        "this build of Keel does not hear when MLIR frees an op, so it could "
        "not tell stale handles; it must be linked with MLIR's static archives "
        "and --wrap=free");
  pthread_atfork(nullptr, nullptr, Context::noteFork);
}

} // namespace

NB_MODULE(keel, root) {
  using namespace keel;
  startProcess();
  root.doc() = "Keel's native core.";
  // A daemon thread, or any library's cache, may rightly hold a context at exit.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));
  nb::module_ ir = root.def_submodule("ir", "Contexts, ops, values, types and attributes.");

  root.attr("_EnumType") = quickEnumType();

  bindCore(root, ir);
  bindBuiltin(ir);
  bindExtras(ir);
  bindNativeDialects(root);
  bindOds(root, ir);
  bindPasses(root);
  bindAnalysis(root);
  bindTranslate(root);
  bindDefine(root, ir);
  bindExecutionEngine(root);
  bindJit(root);
  bindPlugins(root);

  nameCallsInErrors(root);
}

// The name is Python's.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
PyMODINIT_FUNC PyInit__mlir() { return keel::loadOnlyOnce(PyInit_keel); }
