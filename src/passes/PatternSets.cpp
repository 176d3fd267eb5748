#include "passes/PatternSets.h"

#include "context/Defaults.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"
#include "passes/Rewriter.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The most that a pattern may edit without getting in the way of MLIR's other threads.
Operation *scopeAround(Operation *op, const Transformation &run) {
  Operation *limit = run.changeable().get();
  do
    op = op->getParentOp();
  while (op != limit && !op->hasTrait<OpTrait::IsIsolatedFromAbove>());
  return op;
}

/// Keeps a driver from folding what a pattern has left invalid.
void hide(const OpRef &scope, Transformation &run, RewriterBase::Listener *driver) {
  // Each erasure puts the definers of the op's operands on the worklist, unless they are out of the
  // driver's region by then.
  SmallVector<Operation *> ops;
  for (Region &region : scope->getRegions())
    region.walk([&](Operation *op) { ops.push_back(op); });
  run.hideInside(scope.get());
  if (driver)
    for (Operation *op : ops)
      driver->notifyOperationErased(op);
}

class PythonPattern final : public RewritePattern {
public:
  PythonPattern(MLIRContext *context, StringRef root, PatternBenefit benefit, nb::handle function)
      : RewritePattern(root, benefit, context), function(function) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &given) const override {
    bool applied = false;
    if (auto *ours = dynamic_cast<Rewriter *>(&given))
      ours->run().callBack([&] { applied = call(*ours, op); });
    else if (!given.canRecoverFromRewriteFailure())
      Boundary::callBack([&] { callFor(given, op, applied); });
    return success(applied);
  }

  nb::handle function;

private:
  bool call(Rewriter &rewriter, Operation *op) const {
    OpRef root(op, rewriter.run().op().tree());
    return rewriter.callPython(
        /*mayEdit=*/true, [&](nb::handle lent) { return invoke(function, {wrap(root), lent}); });
  }

  /// Under one of MLIR's own drivers, which must not go on with an erased op even if this throws.
  void callFor(PatternRewriter &driver, Operation *op, bool &applied) const {
    CallbackContext entered(Context::of(op->getContext()), CallbackContext::Other::Replace);
    Transformation *run = Transformation::around(op);
    if (!run)
      return;
    OperationName name = op->getName();
    Location location = op->getLoc();
    auto *listener = dyn_cast_if_present<RewriterBase::Listener>(driver.getListener());
    OpRef scope(scopeAround(op, *run), run->op().tree());
    Rewriter rewriter(*run, scope);
    rewriter.start(op, listener);
    const RewriteLog &edits = rewriter.edits();
    std::exception_ptr raised;
    try {
      applied = call(rewriter, op);
    } catch (const std::exception &) {
      raised = std::current_exception();
    }
    applied |= edits.erasures() != 0;
    try {
      if (!edits.empty())
        edits.verifyOrThrow(name, location);
    } catch (const std::exception &) {
      applied = true;
      hide(scope, *run, listener);
      // Half-done work is what an exception leaves; the exception is the cause.
      if (!raised)
        throw;
    }
    if (raised)
      std::rethrow_exception(raised);
    if (applied && listener)
      edits.forEach([&](Operation *edited, RewriteLog::Kind kind) {
        RewriteLog::announce(edited, kind, *listener);
      });
  }
};

nb::object fromCapsule(nb::handle capsule) {
  auto [owner, pointer] = importCapsule(capsule, nb::type<FrozenPatterns>());
  if (owner)
    return owner;
  std::unique_ptr<FrozenRewritePatternSet> given(static_cast<FrozenRewritePatternSet *>(pointer));
  return toPython(FrozenPatterns{{}, nb::list(), *given});
}

} // namespace

std::unique_ptr<RewritePattern> makePythonPattern(MLIRContext *context, StringRef root,
                                                  PatternBenefit benefit, nb::handle function) {
  return RewritePattern::create<PythonPattern>(context, root, benefit, function);
}

nb::handle functionOf(const RewritePattern &pattern) {
  const auto *ours = dynamic_cast<const PythonPattern *>(&pattern);
  return ours ? ours->function : nb::handle();
}

std::string readOpName(nb::handle op, StringRef argument, Context &context) {
  nb::object name = op.is_type() ? nb::getattr(op, "OPERATION_NAME", nb::none()) : nb::borrow(op);
  if (!nb::isinstance<nb::str>(name))
    throwTypeError("{0} must be an op class or the name of an op, not {1}", argument,
                   nb::repr(op).c_str());
  std::string text = fromPython<StringRef>(name, argument, "valid text").str();
  context.checkOpCanExist(text, argument);
  return text;
}

PatternBenefit readBenefit(int64_t benefit) {
  // MLIR keeps a benefit in 16 bits, and the last value means "never matches".
  constexpr int64_t maxBenefit = std::numeric_limits<uint16_t>::max() - 1;
  if (benefit < 0 || benefit > maxBenefit)
    throwValueError("benefit must be between 0 and {0}, but is {1}", maxBenefit, benefit);
  return benefit;
}

void FrozenPatterns::checkContext(const OpRef &op) const {
  if (context && !context.is(op.context().object()))
    throwValueError("the patterns belong to another context");
}

void PatternSet::add(nb::handle root, const nb::callable &function, int64_t benefit) {
  PatternBenefit checked = readBenefit(benefit);
  std::string name = readOpName(root, "root", context);
  callables.append(function);
  entries.push_back({std::move(name), checked, function});
}

void PatternSet::addConversion(ConversionRecipe recipe, ArrayRef<nb::handle> held) {
  for (nb::handle object : held)
    callables.append(object);
  conversions.push_back(std::move(recipe));
}

nb::list PatternSet::populate(RewritePatternSet &patterns) const {
  if (!conversions.empty())
    throwValueError("the set has conversion patterns, which only a conversion can apply");
  return addPlainPatterns(patterns);
}

nb::list PatternSet::addPlainPatterns(RewritePatternSet &patterns) const {
  nb::list held;
  held.extend(callables);
  for (const Entry &entry : entries)
    patterns.add(makePythonPattern(context.get(), entry.root, entry.benefit, entry.callable));
  return held;
}

FrozenPatterns PatternSet::freeze() const {
  RewritePatternSet patterns(context.get());
  nb::list held = addPlainPatterns(patterns);
  return {contextObject, std::move(held), std::move(patterns), conversions};
}

void bindPatternSets(nb::module_ &rewrite) {
  nb::class_<FrozenPatterns>(rewrite, "FrozenRewritePatternSet",
                             "Patterns that are ready for a driver.", collectable<FrozenPatterns>())
      .def_prop_ro("_CAPIPtr",
                   [](nb::pointer_and_handle<FrozenPatterns> self) {
                     return exportCapsule(self.h, &self.p->patterns);
                   })
      .def_static("_CAPICreate", fromCapsule);

  nb::class_<PatternSet>(rewrite, "RewritePatternSet", "Rewrite patterns written in Python.",
                         collectable<PatternSet>())
      .def(
          "__init__",
          [](PatternSet *self, DefaultContext context) { new (self) PatternSet(*context); },
          contextArg())
      .def("add", &PatternSet::add, "root"_a, "fn"_a, "benefit"_a = 1,
           nb::sig("def add(self, root: type | str, fn: collections.abc.Callable[[typing.Any, "
                   "PatternRewriter], bool | None], benefit: int = 1) -> None"),
           "Adds `fn(op, rewriter)` for the ops of class or name `root`. It returns True if it "
           "does not match, and None or False once it has rewritten.")
      .def("freeze", &PatternSet::freeze, "The patterns added so far, ready for a driver.");
}

} // namespace keel
