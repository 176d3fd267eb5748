// One pass, whose option picks what to do, and the ways in which a plug-in can fail to start.

#include "mlir/Transforms/Passes.h"
#include "mlir-c/IR.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/PDLL/ODS/Context.h"
#include "mlir/Tools/PDLL/ODS/Dialect.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

using namespace mlir;

namespace {

bool isAskedTo(StringRef what) { return StringRef(std::getenv("PROBE")) == what; }

struct ProbePass : PassWrapper<ProbePass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbePass)
  ProbePass() = default;
  ProbePass(const ProbePass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return isAskedTo("take a name") ? "cse" : "probe"; }

  void runOnOperation() override {
    Operation *root = getOperation();
    if (action == "delete")
      deleteLastBlocks();
    else if (action == "erase")
      root->walk([](Operation *op) {
        if (op->hasAttr("doomed"))
          mlirOperationDestroy({op});
      });
    else if (action == "describe")
      root->walk(describe);
    else if (action == "nest")
      runOwnManager();
    else if (action == "tool")
      root->setAttr("probe.tool", StringAttr::get(&getContext(), useTool()));
    else if (action == "wait")
      waitForThread();
    else if (action == "crash")
      *static_cast<volatile int *>(nullptr) = 0;
    else if (action == "throw")
      throw std::runtime_error("thrown by the plug-in");
    else if (action == "toss")
      throw 42;
    else if (action == "fatal")
      llvm::report_fatal_error("reported by the plug-in");
  }

  /// The `delete` is compiled into the plug-in.
  void deleteLastBlocks() {
    getOperation()->walk([](Operation *op) {
      for (Region &region : op->getRegions())
        if (region.getBlocks().size() > 1)
          delete region.getBlocks().remove(region.back());
    });
  }

  /// MLIR tells traits by their names, and resources by their addresses.
  static void describe(Operation *op) {
    auto mark = [&](StringRef name, bool holds) {
      if (holds)
        op->setAttr(name, UnitAttr::get(op->getContext()));
    };
    mark("probe.terminator", op->hasTrait<OpTrait::IsTerminator>());
    mark("probe.binary", op->hasTrait<OpTrait::NOperands<2>::Impl>());
    SmallVector<MemoryEffects::EffectInstance> effects;
    if (auto withEffects = dyn_cast<MemoryEffectOpInterface>(op))
      withEffects.getEffectsOnResource(SideEffects::DefaultResource::get(), effects);
    mark("probe.memory", !effects.empty());
  }

  void runOwnManager() {
    PassManager manager(&getContext());
    manager.addPass(createCanonicalizerPass());
    if (failed(manager.run(getOperation())))
      signalPassFailure();
  }

  /// This library is not in Keel.
  static std::string useTool() { return pdll::ods::Context().insertDialect("own").getName().str(); }

  /// Linked as usual, this needs a newer libstdc++ than manylinux_2_34 has.
  static void waitForThread() {
    std::mutex mutex;
    std::condition_variable changed;
    bool isDone = false;
    std::unique_lock lock(mutex);
    std::thread thread([&] {
      std::scoped_lock held(mutex);
      isDone = true;
      changed.notify_one();
    });
    changed.wait(lock, [&] { return isDone; });
    thread.join();
  }

  Option<std::string> action{*this, "do", llvm::cl::desc("What to do")};
};

[[maybe_unused]] const bool started = [] {
  if (isAskedTo("announce"))
    std::puts("the constructor ran");
  if (isAskedTo("fail in a constructor"))
    llvm::report_fatal_error("the constructor gave up");
  return true;
}();

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION + uint32_t(isAskedTo("be newer")), "Probe", "2",
          [] { PassRegistration<ProbePass>(); }};
}
