#include "passes/conversion/Conversion.h"

#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/conversion/Edits.h"
#include "passes/conversion/FoldPattern.h"
#include "passes/conversion/Materializer.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The driver recurses for each op that a pattern makes.
constexpr unsigned maxGenerations = 200;
constexpr size_t maxReasons = 8;

OpRef scopeFor(const OpRef &root) {
  Operation *op = root.get();
  if (!op->getParentOp() || !TreeLock::allowsWhole(root.context(), op))
    return root;
  return {op->getParentOp(), root.tree()};
}

/// The driver puts casts next to the values that an op uses, wherever those are.
Transformation::Reach reachOf(const OpRef &root, const OpRef &scope) {
  bool staysInside =
      root == scope && (!root->getBlock() || root->hasTrait<OpTrait::IsIsolatedFromAbove>());
  return staysInside ? Transformation::Reach::Inside : Transformation::Reach::Beside;
}

/// Has a Python exception from `call` say which op it was raised for.
template <typename Call>
void blaming(Operation *op, const Call &call) {
  try {
    call();
  } catch (nb::python_error &error) {
    std::string note = llvm::formatv("while converting '{0}' at {1}", op->getName(), op->getLoc());
    if (!nb::steal(PyObject_CallMethod(error.value().ptr(), "add_note", "O",
                                       toPython(StringRef(note)).ptr())))
      PyErr_Clear();
    throw;
  }
}

} // namespace

/// The pattern of the sentinel.
class Conversion::Finish final : public RewritePattern {
public:
  explicit Finish(Conversion &conversion)
      : RewritePattern(ModuleOp::getOperationName(), /*benefit=*/1, conversion.context),
        conversion(conversion) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    return success(op == *conversion.sentinel &&
                   conversion.finish(static_cast<ConversionPatternRewriter &>(rewriter)));
  }

private:
  Conversion &conversion;
};

/// Stands for a pattern that is not a conversion's own, and belongs to a frozen set.
class Conversion::Forward final : public RewritePattern {
public:
  template <typename Root>
  Forward(Root root, const RewritePattern &pattern, Conversion &conversion)
      : RewritePattern(root, pattern.getBenefit(), conversion.context), pattern(pattern),
        function(functionOf(pattern)), conversion(conversion) {
    setHasBoundedRewriteRecursion(pattern.hasBoundedRewriteRecursion());
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!function)
      return op == *conversion.sentinel ? failure() : pattern.matchAndRewrite(op, rewriter);
    return conversion.callPattern(
        op, static_cast<ConversionPatternRewriter &>(rewriter), /*converter=*/nullptr,
        [&](nb::handle view, nb::handle lent) { return invoke(function, {view, lent}); });
  }

  using RewritePattern::MatchAnyOpTypeTag;

private:
  const RewritePattern &pattern;
  nb::handle function;
  Conversion &conversion;
};

Conversion::Conversion(const OpRef &root, Mode mode, const ConversionConfig &config)
    : root(root), scope(scopeFor(root)), mode(mode), config(config), context(root->getContext()),
      run(root, "a conversion", reachOf(root, scope)), target(*context),
      sentinel(ModuleOp::create(root->getLoc())), recentLocation(root->getLoc()) {
  this->config.attachDebugMaterializationKind = true;
}

const TypeConverter &Conversion::converterFor(nb::handle object) {
  Converter &converter = converters[object.ptr()];
  if (converter.native)
    return *converter.native;
  converter = {nb::borrow(object), std::make_unique<TypeConverter>()};
  converter.native->addConversion(
      [this, &rules = *nb::inst_ptr<TypeRules>(object)](
          Type type, SmallVectorImpl<Type> &results) -> std::optional<LogicalResult> {
        std::optional<SmallVector<Type, 1>> converted;
        if (!Boundary::callBack([&] { converted = rules.convert(type); }))
          return std::nullopt;
        if (!converted) {
          noteReason(recentLocation, "the type converter has no conversion for " + printed(type));
          return std::nullopt;
        }
        llvm::append_range(results, *converted);
        return success();
      });
  return *converter.native;
}

ConversionTarget::DynamicLegalityCallbackFn Conversion::legalityBy(nb::handle condition) {
  return [this, condition](Operation *op) {
    if (auto known = verdicts.find(condition.ptr()); known != verdicts.end())
      return known->second;
    std::optional<bool> verdict;
    run.callBack([&] {
      blaming(op, [&] {
        if (nb::object answer = invoke(condition, wrap(OpRef(op, root.tree()))); !answer.is_none())
          verdict = static_cast<bool>(nb::bool_(answer));
      });
    });
    return verdicts[condition.ptr()] = verdict;
  };
}

LogicalResult Conversion::remap(Operation *op, const TypeConverter *converter,
                                ConversionPatternRewriter &rewriter, Remapper::Groups &groups) {
  std::unique_ptr<Remapper> &remapper = remappers[converter];
  if (!remapper)
    remapper = std::make_unique<Remapper>(converter, context);
  return replacements.remap(op, *remapper, rewriter, groups);
}

nb::object Conversion::wrapValue(Value value) const {
  return wrap(ValueRef::reached(value, root.tree()));
}

void Conversion::noteReason(Location location, const Twine &reason) {
  std::string text = reason.str();
  if (llvm::any_of(reasons, [&](const Reason &known) { return known.text == text; }))
    return;
  if (reasons.size() == maxReasons)
    reasons.erase(reasons.begin());
  reasons.push_back({location, std::move(text)});
}

bool Conversion::isAbandoned() {
  if (!hasFailed && !Boundary::shouldStop())
    return false;
  if (!muffle)
    muffle.emplace(run.getContext());
  return true;
}

std::optional<Conversion::Action> Conversion::actionFor(OperationName name) {
  auto [entry, isNew] = actions.try_emplace(name);
  if (isNew)
    entry->second = target.getOpAction(name);
  return entry->second;
}

std::optional<bool> Conversion::judge(Operation *op) {
  if (op == *sentinel)
    return false;
  std::optional<Action> action = actionFor(op->getName());
  if (action == Action::Legal || isFinishing || isAbandoned() || replacements.findPutOff(op))
    return true;
  recentLocation = op->getLoc();
  bool isIllegal = action == Action::Illegal;
  if (action == Action::Dynamic) {
    verdicts.clear();
    if (target.isLegal(op))
      return true;
    isIllegal = target.isIllegal(op);
  }
  if (!generations.contains(op)) {
    if (std::exchange(reasonsFor, op) != op)
      reasons.clear();
  } else if (!isIllegal && mode == Mode::Partial) {
    return true;
  } else {
    noteReason(op->getLoc(), "a pattern left '" + op->getName().getStringRef() +
                                 "', which is not legal and has to be converted in turn");
    // Folders and MLIR's patterns trust it. A terminator is checked against what is around it,
    // which may be half converted.
    hasFailed =
        !op->hasTrait<OpTrait::IsTerminator>() && failed(op->getName().verifyInvariants(op));
  }
  if (isAbandoned())
    return true;
  return isIllegal ? std::optional(false) : std::nullopt;
}

void Conversion::open(ConversionEdits &edits, function_ref<void()> edit) {
  run.open(scope.get(), /*listener=*/nullptr, edit, &edits);
}

LogicalResult Conversion::callPattern(Operation *op, ConversionPatternRewriter &rewriter,
                                      const TypeConverter *converter,
                                      function_ref<nb::object(nb::handle, nb::handle)> function) {
  if (op == *sentinel || hasFailed)
    return failure();
  unsigned generation = generations.lookup(op) + 1;
  bool applied = false;
  bool returned = run.callBack([&] {
    if (generation > maxGenerations)
      throwRuntimeError("the patterns do not converge: {0} at {1} comes of {2} in a row",
                        op->getName(), op->getLoc(), maxGenerations);
    OpRef matched(op, root.tree());
    ConversionEdits edits(*this, rewriter, {matched, {}}, converter, generation);
    blaming(op, [&] {
      open(edits, [&] {
        Loan<PatternHost, LentConversionRewriter> loan(edits, lentRewriter);
        nb::object result = function(wrap(matched), loan.object());
        if (!result.is_none() && (asOp(result) || asValue(result)))
          throwWrongType("the result of a pattern", "None or False (applied), or True (no match)",
                         result);
        applied = !static_cast<bool>(nb::bool_(result));
      });
    });
  });
  if (!returned || !applied)
    return isAbandoned(), failure();
  // The driver takes the op for legal now, unless it hears that the op has only changed.
  if (!replacements.isErased(op, rewriter)) {
    generations[op] = generation;
    rewriter.modifyOpInPlace(op, [] {});
  }
  return success();
}

bool Conversion::areModifiedOpsLegal(ConversionPatternRewriter &rewriter) {
  for (const OpRef &ref : modified) {
    if (!ref.isAlive() || rewriter.getImpl().isOpIgnored(ref.get()) ||
        replacements.findPutOff(ref.get()) || isDriversCast(ref.get()))
      continue;
    verdicts.clear();
    if (target.isIllegal(ref.get())) {
      emitError(ref->getLoc()) << "failed to legalize operation '" << ref->getName()
                               << "' that a pattern for another op made illegal";
      return false;
    }
  }
  return true;
}

bool Conversion::finish(ConversionPatternRewriter &rewriter) {
  if (isAbandoned())
    return false;
  isFinishing = true;
  bool isRootGone = rewriter.getImpl().wasOpReplaced(root.get());
  if (isRootGone && root == scope) {
    emitError(root->getLoc()) << "'" << root->getName()
                              << "' cannot be replaced: only its inside may change here";
    hasFailed = true;
  } else {
    Operation *extent = isRootGone || hasEditedOutsideRoot ? scope.get() : root.get();
    hasFailed = !areModifiedOpsLegal(rewriter) || !Materializer(*this, rewriter).run(extent);
  }
  // Once the Materializer is through, it is too late for Ctrl-C.
  if (hasFailed)
    return isAbandoned(), false;
  replacements.prepareCommit(rewriter);
  return true;
}

FrozenRewritePatternSet Conversion::gatherPatterns(const FrozenPatterns &set) {
  RewritePatternSet patterns(context);
  patterns.add<Finish>(*this);
  using Folding = DialectConversionFoldingMode;
  if (Folding folding = std::exchange(config.foldingMode, Folding::Never);
      folding != Folding::Never)
    patterns.add<FoldPattern>(context, folding);
  for (const auto &[name, ofName] : set.patterns.getOpSpecificNativePatterns())
    for (const RewritePattern *pattern : ofName)
      patterns.add<Forward>(name.getStringRef(), *pattern, *this);
  for (const RewritePattern &pattern : set.patterns.getMatchAnyOpNativePatterns())
    patterns.add<Forward>(Forward::MatchAnyOpTypeTag(), pattern, *this);
  for (const ConversionRecipe &recipe : set.conversions)
    recipe(*this, patterns);
  return patterns;
}

void Conversion::apply(const TargetRules &rules, const FrozenPatterns &set) {
  for (const TargetRules::Rule &rule : rules.rules)
    rule(*this, target);
  FrozenRewritePatternSet patterns = gatherPatterns(set);

  // Every question of the driver's comes through judge().
  ConversionTarget judged(*context);
  auto ask = [this](Operation *op) { return judge(op); };
  judged.markUnknownOpDynamicallyLegal(ask);
  for (const auto &[text, condition] : rules.recursiveRules) {
    OperationName name(text, context);
    judged.addDynamicallyLegalOp(name, ask);
    judged.markOpRecursivelyLegal(name, [this, condition = condition](Operation *op) {
      verdicts.clear();
      return !condition || legalityBy(condition)(op).value_or(false);
    });
  }

  std::array<Operation *, 2> ops{root.get(), *sentinel};
  bool converted = run.execute(Boundary::Mode::KeepGil, [&] {
    LogicalResult result = mode == Mode::Full
                               ? applyFullConversion(ops, judged, patterns, config)
                               : applyPartialConversion(ops, judged, patterns, config);
    muffle.reset();
    replacements.eraseUntold();
    return result;
  });
  if (!converted && !hasFailed && !reasons.empty()) {
    InFlightDiagnostic error = run.emitError(reasons.front().location);
    error << "no pattern could convert it";
    for (const Reason &reason : reasons)
      error.attachNote(reason.location) << reason.text;
  }
  run.finish(converted,
             mode == Mode::Full ? "full conversion failed" : "partial conversion failed");
}

namespace {

template <Conversion::Mode mode>
void convert(const OpOrModule &given, const TargetRules &target, const FrozenPatterns &set,
             const std::optional<ConversionConfig> &config) {
  set.checkContext(given.op);
  if (&target.context != &given.op.context())
    throwValueError("the target belongs to another context");
  if (set.patterns.getPDLByteCode())
    throwValueError("PDL patterns cannot take part in a conversion");
  Conversion(given.op, mode, config.value_or(ConversionConfig())).apply(target, set);
}

} // namespace

void bindConversion(nb::module_ &rewrite) {
  using Folding = DialectConversionFoldingMode;
  nb::enum_<Folding>(rewrite, "DialectConversionFoldingMode",
                     "When a conversion tries to fold an op that is not legal.")
      .value("NEVER", Folding::Never)
      .value("BEFORE_PATTERNS", Folding::BeforePatterns)
      .value("AFTER_PATTERNS", Folding::AfterPatterns);
  nb::class_<ConversionConfig>(rewrite, "ConversionConfig", "Settings of a conversion.")
      .def(nb::init<>())
      .def_rw("build_materializations", &ConversionConfig::buildMaterializations,
              "If false, builtin.unrealized_conversion_cast stands wherever types disagree.")
      .def_rw("folding_mode", &ConversionConfig::foldingMode,
              "When an op that is not legal is folded.");
  rewrite
      .def("apply_partial_conversion", convert<Conversion::Mode::Partial>, "op"_a, "target"_a,
           "set"_a, "config"_a = nb::none(),
           "Converts `op` and all in it until no illegal op is left. If that fails, it puts the IR "
           "back and raises MLIRError.")
      .def("apply_full_conversion", convert<Conversion::Mode::Full>, "op"_a, "target"_a, "set"_a,
           "config"_a = nb::none(),
           "As apply_partial_conversion, but every op that is left must be legal, `op` too.");
}

} // namespace keel
