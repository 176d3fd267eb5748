// The greedy and the walking pattern driver.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/PatternSets.h"
#include "passes/Rewriter.h"

#include <nanobind/stl/optional.h>

#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Config = GreedyRewriteConfig;

constexpr const char *worker = "a pattern";
constexpr const char *notConverging = "pattern application failed to converge";

void checkPatterns(const OpRef &op, const FrozenPatterns &set) {
  set.checkContext(op);
  if (!set.conversions.empty())
    throwValueError("the set has conversion patterns, which need apply_partial_conversion or "
                    "apply_full_conversion");
}

/// Python loads the dialects that it uses.
bool isPython(const FrozenPatterns &set) { return set.context && !set.patterns.getPDLByteCode(); }

bool mayMatch(const FrozenRewritePatternSet &patterns, Operation *op) {
  return patterns.getOpSpecificNativePatterns().contains(op->getName()) ||
         !patterns.getMatchAnyOpNativePatterns().empty() || patterns.getPDLByteCode();
}

/// Runs MLIR's greedy driver, whose only pattern hands each op to a Rewriter.
class GreedyDriver final : RewriterBase::Listener {
public:
  GreedyDriver(Transformation &run, const FrozenPatterns &set, const Config &config)
      : run(run), rewriter(run, run.op()), patterns(set.patterns), applicator(patterns),
        config(config), maxGeneration(generationLimit()),
        hearsOfEdits(isPython(set) && config.getStrictness() == GreedyRewriteStrictness::AnyOp &&
                     config.getMaxIterations() != 0) {
    applicator.applyDefaultCostModel();
  }

  /// Returns whether the IR reached a fixed point.
  bool apply() {
    Operation *op = run.op().get();
    FrozenRewritePatternSet dispatch(
        RewritePatternSet(op->getContext(), std::make_unique<Dispatch>(op->getContext(), *this)));
    return run.execute(Boundary::Mode::KeepGil, [&] {
      bool converged = true;
      for (Region &region : op->getRegions()) {
        current = &region;
        converged &= hearsOfEdits ? sweepUntilFixed(dispatch)
                                  : succeeded(applyPatternsGreedily(region, dispatch, config));
        if (run.isStopping()) {
          region.getBlocks().splice(region.end(), hidden.getBlocks());
          break;
        }
      }
      return success(converged);
    });
  }

private:
  struct Dispatch final : RewritePattern {
    Dispatch(MLIRContext *context, GreedyDriver &driver)
        : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context), driver(driver) {}
    LogicalResult matchAndRewrite(Operation *op, PatternRewriter &given) const override {
      return success(driver.visit(op, *cast<RewriterBase::Listener>(given.getListener())));
    }
    GreedyDriver &driver;
  };

  /// MLIR reports the edits that it makes while it works off its list, but not all of those between
  /// two sweeps. So it does one at a time.
  bool sweepUntilFixed(const FrozenRewritePatternSet &dispatch) {
    using Level = GreedySimplifyRegionLevel;
    Level level = config.getRegionSimplificationLevel();
    Config oneSweep = config;
    oneSweep.setMaxIterations(1).setRegionSimplificationLevel(Level::Disabled).setListener(this);
    IRRewriter simplifier(current->getContext());
    for (int64_t sweeps = 0; sweeps != config.getMaxIterations(); ++sweeps) {
      bool changed = failed(applyPatternsGreedily(*current, dispatch, oneSweep));
      run.resumeEdits();
      if (level != Level::Disabled)
        changed |= succeeded(simplifyRegions(simplifier, *current, level == Level::Aggressive));
      if (!changed || run.isStopping())
        return true;
    }
    return false;
  }

  void notifyOperationInserted(Operation *, OpBuilder::InsertPoint) override { hearOfEdit(); }
  void notifyOperationModified(Operation *) override { hearOfEdit(); }
  void notifyOperationErased(Operation *) override { hearOfEdit(); }
  /// MLIR also passes on the edits of Python, which the caches have followed.
  void hearOfEdit() {
    if (!isVisiting)
      run.resumeEdits();
  }

  /// MLIR's limits count sweeps, and within one sweep patterns that undo each other go on for ever.
  /// A chain of rewrites, each caused by the one before, may be as long as the IR and then some.
  uint64_t generationLimit() const {
    if (config.getMaxIterations() == Config::kNoLimit ||
        config.getMaxNumRewrites() != Config::kNoLimit)
      return std::numeric_limits<uint64_t>::max();
    uint64_t length = 1000;
    run.op()->walk([&](Operation *) { ++length; });
    return llvm::SaturatingMultiply<uint64_t>(length, config.getMaxIterations());
  }

  bool visit(Operation *op, RewriterBase::Listener &worklist) {
    OperationName name = op->getName();
    Location location = op->getLoc();
    if (Boundary::shouldStop()) {
      halt(worklist);
      return true;
    }
    if (!mayMatch(patterns, op))
      return false;
    if (hearsOfEdits)
      run.pauseEdits();
    llvm::SaveAndRestore visiting(isVisiting, true);
    bool applied = rewriter.apply(applicator, op, &worklist);
    if (!rewriter.edits().empty())
      checkEdits(name, location);
    // The scraps of a pattern that gave up are not news, or it would be tried for ever.
    if (applied && !run.isStopping())
      announceEdits(++generations[op], worklist);
    if (run.isStopping())
      halt(worklist);
    return applied || run.isStopping();
  }

  void checkEdits(OperationName name, Location location) {
    if (run.isStopping())
      return;
    // The pattern may have built the first op of a dialect.
    if (size_t now = run.op()->getContext()->getRegistryHash(); std::exchange(loaded, now) != now)
      run.getContext().loadDialects(DialectNeed::Folding);
    if (Boundary silence(run.getContext()); rewriter.edits().verify(silence))
      return;
    run.callBack([&] { rewriter.edits().verifyOrThrow(name, location); });
  }

  void announceEdits(uint64_t generation, RewriterBase::Listener &worklist) {
    if (generation > maxGeneration)
      return void(run.callBack([] { throwRuntimeError(notConverging); }));
    rewriter.edits().forEach([&](Operation *op, RewriteLog::Kind kind) {
      generations[op] = generation;
      RewriteLog::announce(op, kind, worklist);
    });
  }

  /// MLIR's driver cannot be told to stop, and must not fold what a failed pattern left. So it is
  /// shown an empty region and an empty worklist.
  void halt(RewriterBase::Listener &worklist) {
    run.resumeEdits();
    hidden.takeBody(*current);
    auto forget = [&](Operation *op) { worklist.notifyOperationErased(op); };
    hidden.walk(forget);
    current->getParentOp()->walk(forget);
  }

  Transformation &run;
  Rewriter rewriter;
  const FrozenRewritePatternSet &patterns;
  PatternApplicator applicator;
  Config config;
  uint64_t maxGeneration;
  /// Whether it can tell that MLIR has left the IR alone since the last pattern. PDL edits by
  /// itself, and a strict driver keeps its set of ops from one sweep to the next.
  bool hearsOfEdits;
  bool isVisiting = false;
  llvm::DenseMap<Operation *, uint64_t> generations;
  /// The hash of what the context had loaded at the last edit.
  size_t loaded = 0;
  Region *current = nullptr;
  Region hidden;
};

void applyGreedily(const OpRef &op, const FrozenPatterns &set, std::optional<Config> config) {
  checkPatterns(op, set);
  Transformation run(op, worker, Transformation::Reach::Inside, Transformation::Input::Valid,
                     isPython(set) ? DialectNeed::Folding : DialectNeed::All);
  bool converged = GreedyDriver(run, set, config.value_or(Config())).apply();
  run.finish(isValid(run, op), "The patterns left invalid IR");
  if (!converged)
    throwRuntimeError(notConverging);
}

/// Visits the ops inside `parent` in post-order, but for those in unreachable blocks.
void walkReachable(Operation &parent, function_ref<void(Operation *)> visit) {
  for (Region &region : parent.getRegions()) {
    SmallPtrSet<Block *, 4> reachable;
    if (region.hasOneBlock())
      reachable.insert(&region.front());
    else if (!region.empty())
      reachable.insert_range(llvm::depth_first(&region.front()));
    for (Block &block : region) {
      if (!reachable.contains(&block))
        continue;
      for (Operation &op : block) {
        if (op.getNumRegions())
          walkReachable(op, visit);
        visit(&op);
      }
    }
  }
}

/// MLIR's walking driver holds iterators, and so lets a pattern erase only the op that it matched.
void walkAndApply(const OpOrModule &target, const FrozenPatterns &set) {
  const OpRef &scope = target.op;
  checkPatterns(scope, set);
  // Python's edits are safe on any IR, so its patterns may take several walks to make it valid.
  bool needsValidIR = !isPython(set);
  Transformation run(scope, worker, Transformation::Reach::Inside,
                     needsValidIR ? Transformation::Input::Valid : Transformation::Input::Any,
                     needsValidIR ? DialectNeed::All : DialectNeed::None);
  std::vector<OpRef> ops;
  walkReachable(*scope.get(), [&](Operation *op) {
    if (mayMatch(set.patterns, op))
      ops.emplace_back(op, scope.tree());
  });
  Rewriter rewriter(run, scope);
  PatternApplicator applicator(set.patterns);
  applicator.applyDefaultCostModel();
  run.execute(Boundary::Mode::KeepGil, [&] {
    for (const OpRef &op : ops)
      if (!Boundary::shouldStop() && op.isAlive() && scope->isProperAncestor(op.get()))
        rewriter.apply(applicator, op.get());
    return success();
  });
  run.finish(!needsValidIR || isValid(run, scope), "The patterns left invalid IR");
}

template <auto setter>
void setLimit(Config &self, int64_t limit) {
  if (limit < Config::kNoLimit)
    throwValueError("must be a count, or -1 for no limit, but is {0}", limit);
  (self.*setter)(limit);
}

template <auto setter, typename T>
void set(Config &self, T value) {
  (self.*setter)(value);
}

void bindConfig(nb::module_ &rewrite) {
  using Strictness = GreedyRewriteStrictness;
  nb::enum_<Strictness>(rewrite, "GreedyRewriteStrictness", "Which ops the greedy driver visits.")
      .value("ANY_OP", Strictness::AnyOp)
      .value("EXISTING_AND_NEW_OPS", Strictness::ExistingAndNewOps)
      .value("EXISTING_OPS", Strictness::ExistingOps);

  using Level = GreedySimplifyRegionLevel;
  nb::enum_<Level>(rewrite, "GreedySimplifyRegionLevel",
                   "NORMAL removes dead blocks and arguments; AGGRESSIVE also merges blocks.")
      .value("DISABLED", Level::Disabled)
      .value("NORMAL", Level::Normal)
      .value("AGGRESSIVE", Level::Aggressive);

  nb::class_<Config>(rewrite, "GreedyRewriteConfig", "Settings of the greedy driver.")
      .def(nb::init<>())
      .def_prop_rw("max_iterations", &Config::getMaxIterations, setLimit<&Config::setMaxIterations>,
                   "The most sweeps over the IR; -1 for no limit.")
      .def_prop_rw("max_num_rewrites", &Config::getMaxNumRewrites,
                   setLimit<&Config::setMaxNumRewrites>,
                   "The most rewrites in one sweep; -1 for no limit.")
      .def_prop_rw("use_top_down_traversal", &Config::getUseTopDownTraversal,
                   set<&Config::setUseTopDownTraversal, bool>,
                   "Whether a sweep starts at the first op instead of the last.")
      .def_prop_rw("enable_folding", &Config::isFoldingEnabled, set<&Config::enableFolding, bool>,
                   "Whether ops are folded before patterns see them.")
      .def_prop_rw("enable_constant_cse", &Config::isConstantCSEEnabled,
                   set<&Config::enableConstantCSE, bool>,
                   "Whether equal constants are merged and hoisted.")
      .def_prop_rw("strictness", &Config::getStrictness, set<&Config::setStrictness, Strictness>,
                   "Which ops are visited.")
      .def_prop_rw("region_simplification_level", &Config::getRegionSimplificationLevel,
                   set<&Config::setRegionSimplificationLevel, Level>,
                   "How far regions are simplified after each sweep.");
}

} // namespace

void bindDrivers(nb::module_ &rewrite) {
  bindConfig(rewrite);
  const char *greedyDoc = "Applies the patterns, folds and removes dead code until nothing "
                          "changes. Raises RuntimeError if that point is not reached.";
  rewrite
      .def(
          "apply_patterns_and_fold_greedily",
          [](const ModuleRef &module, const FrozenPatterns &set, std::optional<Config> config) {
            applyGreedily(module.op, set, config);
          },
          "module"_a, "set"_a, "config"_a = nb::none(), greedyDoc)
      .def("apply_patterns_and_fold_greedily", applyGreedily, "op"_a, "set"_a,
           "config"_a = nb::none(), greedyDoc)
      .def("walk_and_apply_patterns", walkAndApply, "op"_a, "set"_a,
           "Offers each op inside `op` to the patterns once, without folding.");
}

} // namespace keel
