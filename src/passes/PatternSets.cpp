#include "passes/PatternSets.h"

#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"
#include "passes/Rewriter.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

class PythonPattern final : public RewritePattern {
public:
  PythonPattern(MLIRContext *context, StringRef root, PatternBenefit benefit, nb::handle callable)
      : RewritePattern(root, benefit, context), callable(callable) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &given) const override {
    Rewriter *rewriter = Rewriter::of(given);
    if (!rewriter)
      return failure();
    bool applied = false;
    rewriter->run().callBack([&] {
      OpRef root(op, rewriter->run().op().tree());
      applied = rewriter->callPython(
          /*mayEdit=*/true, [&](nb::handle lent) { return invoke(callable, {wrap(root), lent}); });
    });
    return success(applied);
  }

private:
  nb::handle callable;
};

std::string rootName(nb::handle root) {
  nb::object name =
      root.is_type() ? nb::getattr(root, "OPERATION_NAME", nb::none()) : nb::borrow(root);
  if (!nb::isinstance<nb::str>(name))
    throwTypeError("root must be an op class or the name of an op, not {0}",
                   nb::repr(root).c_str());
  return fromPython<StringRef>(name, "root", "valid text").str();
}

class PatternSet {
public:
  explicit PatternSet(Context &context)
      : contextObject(nb::borrow(context.object())), context(context) {}

  void add(nb::handle root, const nb::callable &function, int64_t benefit) {
    // MLIR keeps a benefit in 16 bits, and the last value means "never matches".
    constexpr int64_t maxBenefit = std::numeric_limits<uint16_t>::max() - 1;
    if (benefit < 0 || benefit > maxBenefit)
      throwValueError("benefit must be between 0 and {0}, but is {1}", maxBenefit, benefit);
    std::string name = rootName(root);
    context.checkOpCanExist(name, "root");
    callables.append(function);
    entries.push_back({std::move(name), static_cast<unsigned>(benefit), function});
  }

  FrozenPatterns freeze() const {
    FrozenPatterns frozen{contextObject, nb::list(), {}};
    frozen.callables.extend(callables);
    RewritePatternSet patterns(context.get());
    for (const Entry &entry : entries)
      patterns.add<PythonPattern>(context.get(), entry.root, entry.benefit, entry.callable);
    frozen.patterns = FrozenRewritePatternSet(std::move(patterns));
    return frozen;
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(contextObject.ptr());
    Py_VISIT(callables.ptr());
    return 0;
  }

private:
  struct Entry {
    std::string root;
    unsigned benefit;
    nb::handle callable;
  };

  nb::object contextObject;
  Context &context;
  nb::list callables;
  std::vector<Entry> entries;
};

nb::object fromCapsule(nb::handle capsule) {
  auto [owner, pointer] = importCapsule(capsule, nb::type<FrozenPatterns>());
  if (owner)
    return owner;
  std::unique_ptr<FrozenRewritePatternSet> given(static_cast<FrozenRewritePatternSet *>(pointer));
  return toPython(FrozenPatterns{{}, nb::list(), *given});
}

} // namespace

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
