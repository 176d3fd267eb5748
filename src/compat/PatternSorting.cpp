// MLIR's greedy driver sorts the patterns of all ops before it looks at one. With every dialect
// loaded, that takes longer than canonicalizing a function does. The linker sends it through here,
// where the patterns of an op are sorted when the first such op comes.

#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace keel {
namespace {

using PatternList = SmallVector<const RewritePattern *, 2>;

struct Tables {
  const FrozenRewritePatternSet *given;
  DenseMap<OperationName, PatternList> &sorted;
};

// An explicit instantiation may name private members. The set is a reference, to which no pointer
// can be had, and is the first.
Tables tablesOf(PatternApplicator &applicator);

template <auto sorted>
struct TableAccess {
  friend Tables tablesOf(PatternApplicator &applicator) {
    return {*reinterpret_cast<const FrozenRewritePatternSet **>(&applicator), applicator.*sorted};
  }
};
template struct TableAccess<&PatternApplicator::patterns>;

/// The set of a greedy driver that has yet to sort it, which is the first thing that it does.
thread_local const FrozenRewritePatternSet *unsorted = nullptr;

/// An applicator that was sorted in advance has a list for each op that this would add one for.
void sortPatternsOf(OperationName name, PatternApplicator &applicator) {
  auto [given, sorted] = tablesOf(applicator);
  if (sorted.contains(name))
    return;
  auto found = given->getOpSpecificNativePatterns().find(name);
  if (found == given->getOpSpecificNativePatterns().end())
    return;
  PatternList list;
  auto isBetter = [](const RewritePattern *a, const RewritePattern *b) {
    return a->getBenefit() > b->getBenefit();
  };
  for (const RewritePattern *pattern : found->second)
    if (!pattern->getBenefit().isImpossibleToMatch())
      list.insert(llvm::upper_bound(list, pattern, isBetter), pattern);
  if (!list.empty())
    sorted[name] = std::move(list);
}

} // namespace

#define KEEL_APPLY_GREEDILY                                                                        \
  "_ZN4mlir21applyPatternsGreedilyERNS_6RegionERKNS_23FrozenRewritePatternSetENS_"                 \
  "19GreedyRewriteConfigEPb"
#define KEEL_APPLY_COST_MODEL                                                                      \
  "_ZN4mlir17PatternApplicator14applyCostModelEN4llvm12function_refIFNS_14PatternBenefitERKNS_"    \
  "7PatternEEEE"
#define KEEL_MATCH_AND_REWRITE                                                                     \
  "_ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_"                               \
  "15PatternRewriterEN4llvm12function_refIFbRKNS_7PatternEEEENS6_IFvS9_EEENS6_IFNS5_"              \
  "13LogicalResultES9_EEE"

using ApplyGreedily = LogicalResult(Region &, const FrozenRewritePatternSet &, GreedyRewriteConfig,
                                    bool *);
ApplyGreedily realApplyGreedily asm("__real_" KEEL_APPLY_GREEDILY);
ApplyGreedily applyGreedily asm("__wrap_" KEEL_APPLY_GREEDILY);

using ApplyCostModel = void(PatternApplicator *, PatternApplicator::CostModel);
ApplyCostModel realApplyCostModel asm("__real_" KEEL_APPLY_COST_MODEL);
ApplyCostModel applyCostModel asm("__wrap_" KEEL_APPLY_COST_MODEL);

template <typename Result>
using Hook = function_ref<Result(const Pattern &)>;
using MatchAndRewrite = LogicalResult(PatternApplicator *, Operation *, PatternRewriter &,
                                      Hook<bool>, Hook<void>, Hook<LogicalResult>);
MatchAndRewrite realMatchAndRewrite asm("__real_" KEEL_MATCH_AND_REWRITE);
MatchAndRewrite matchAndRewrite asm("__wrap_" KEEL_MATCH_AND_REWRITE);

LogicalResult applyGreedily(Region &region, const FrozenRewritePatternSet &patterns,
                            GreedyRewriteConfig config, bool *changed) {
  bool isByOpAlone = !patterns.getPDLByteCode() && patterns.getMatchAnyOpNativePatterns().empty();
  llvm::SaveAndRestore starting(unsorted, isByOpAlone ? &patterns : nullptr);
  return realApplyGreedily(region, patterns, config, changed);
}

void applyCostModel(PatternApplicator *self, PatternApplicator::CostModel model) {
  if (std::exchange(unsorted, nullptr) != tablesOf(*self).given)
    realApplyCostModel(self, model);
}

LogicalResult matchAndRewrite(PatternApplicator *self, Operation *op, PatternRewriter &rewriter,
                              Hook<bool> canApply, Hook<void> onFailure,
                              Hook<LogicalResult> onSuccess) {
  sortPatternsOf(op->getName(), *self);
  return realMatchAndRewrite(self, op, rewriter, canApply, onFailure, onSuccess);
}

} // namespace keel
