#include "jit/runtime/Unrolling.h"

#include "jit/runtime/Abi.h"
#include "jit/runtime/LoopAnalyses.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace keel::jit {
namespace {

constexpr unsigned copies = 4;
/// In a longer loop, the counting that unrolling saves does not show.
constexpr size_t maxInstructions = 24;

bool isWorthUnrolling(Loop *loop) {
  SmallVector<Loop::Edge> exits;
  loop->getExitEdges(exits);
  size_t size = 0;
  for (BasicBlock *block : loop->blocks())
    size += block->size();
  return loop->isInnermost() && size <= maxInstructions && exits.size() == 2 &&
         any_of(exits,
                [](Loop::Edge exit) { return isa<UnreachableInst>(exit.second->getTerminator()); });
}

void unrollIn(Function &function) {
  LoopAnalyses known(function);
  TargetTransformInfo target(function.getDataLayout());
  OptimizationRemarkEmitter remarks(&function);
  // Listed up front, because a loop of few turns disappears as it is unrolled.
  for (Loop *loop : filter_to_vector(known.loops.getLoopsInPreorder(), isWorthUnrolling)) {
    simplifyLoop(loop, &known.dominators, &known.loops, &known.evolution, &known.assumptions,
                 nullptr,
                 /*PreserveLCSSA=*/false);
    formLCSSARecursively(*loop->getOutermostLoop(), known.dominators, &known.loops,
                         &known.evolution);
    UnrollLoopOptions options{};
    options.Count = copies;
    options.Runtime = options.RuntimeUnrollMultiExit = options.AllowExpensiveTripCount = true;
    UnrollLoop(loop, options, &known.loops, &known.evolution, &known.dominators, &known.assumptions,
               &target, &remarks, /*PreserveLCSSA=*/true);
  }
}

} // namespace

void unrollCheckedLoops(Module &module) {
  for (Function &function : module)
    if (!function.isDeclaration() && !abi::isKernel(function.getName()))
      unrollIn(function);
}

} // namespace keel::jit
