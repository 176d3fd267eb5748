#include "passes/Interruption.h"

#include "context/Boundary.h"

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/Action.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace keel {
namespace {

class StopBeforePass final : public PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override {
    if (Boundary::shouldStop())
      signalPassFailure(pass);
  }
};

/// A pass or a pattern may rely on a driver of its own, so only the outermost one is cut short.
class SkipPatternsOnceStopped {
public:
  void operator()(function_ref<void()> perform, const tracing::Action &action) {
    if (std::this_thread::get_id() != thread)
      return perform();
    if (depth == 0)
      isSweeping = action.getTag() == "GreedyPatternRewriteIteration";
    if (depth == 1 && isSweeping && Boundary::shouldStop())
      return;
    llvm::SaveAndRestore inside(depth, depth + 1);
    perform();
  }

private:
  std::thread::id thread = std::this_thread::get_id();
  unsigned depth = 0;
  bool isSweeping = false;
};

} // namespace

void makeInterruptible(PassManager &passes) {
  passes.addInstrumentation(std::make_unique<StopBeforePass>());
}

InterruptiblePatterns::InterruptiblePatterns(MLIRContext *context)
    : context(context->hasActionHandler() ? nullptr : context) {
  if (this->context)
    context->registerActionHandler(SkipPatternsOnceStopped());
}

InterruptiblePatterns::~InterruptiblePatterns() {
  if (context)
    context->registerActionHandler(nullptr);
}

// The interpreter has no hook between two ops, so the linker sends each through here.
#define KEEL_APPLY_TRANSFORM                                                                       \
  "_ZN4mlir9transform14TransformState14applyTransformENS0_20TransformOpInterfaceE"
using ApplyTransform = DiagnosedSilenceableFailure(transform::TransformState *,
                                                   transform::TransformOpInterface);
ApplyTransform realApplyTransform asm("__real_" KEEL_APPLY_TRANSFORM);
ApplyTransform applyTransform asm("__wrap_" KEEL_APPLY_TRANSFORM);

DiagnosedSilenceableFailure applyTransform(transform::TransformState *state,
                                           transform::TransformOpInterface op) {
  if (Boundary::shouldStop())
    return DiagnosedSilenceableFailure::definiteFailure();
  return realApplyTransform(state, op);
}

} // namespace keel
