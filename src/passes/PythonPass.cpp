#include "passes/PythonPass.h"

#include "context/Verify.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"

using namespace mlir;

namespace keel {
namespace {

/// What an ExternalPass can say about the call that received it.
struct PassOutcome {
  bool failed = false;
};

class PythonPass final : public Pass {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PythonPass)

  PythonPass(std::function<nb::object()> callable, std::shared_ptr<const PassDescription> shared,
             PassHost *host)
      : Pass(TypeID::get<PythonPass>(),
             shared->opName.empty() ? std::nullopt : std::optional<StringRef>(shared->opName)),
        callable(std::move(callable)), about(std::move(shared)), host(host) {
    for (const PassKeyword &keyword : about->keywords)
      std::visit([&](const auto &value) { addOption(keyword.option, value); },
                 keyword.defaultValue);
  }

  StringRef getName() const override { return about->name; }
  StringRef getArgument() const override { return about->argument; }
  StringRef getDescription() const override { return about->description; }

private:
  using Pass::canScheduleOn;
  bool canScheduleOn(RegisteredOperationName name) const override {
    return about->opName.empty() || name.getStringRef() == about->opName;
  }

  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<PythonPass>(callable, about, host);
  }

  template <typename T>
  void addOption(StringRef name, const T &value) {
    auto option = std::make_shared<Option<T>>(*this, name, llvm::cl::init(value));
    options.emplace_back([option] { return toPython(T(option->getValue())); });
  }

  void runOnOperation() override {
    Transformation *run = host ? host->run : nullptr;
    if (!host)
      Boundary::callBack([&] { run = findTransformation(); });
    if (!run) {
      emitError(getOperation()->getLoc())
          << "the Python pass '" << about->name
          << "' can run only through PassManager.run or the transform interpreter";
      return signalPassFailure();
    }
    PassOutcome outcome;
    auto callWithHost = [&] {
      PassHost standIn{.run = run, .unverified = {}, .mayBeUnreadable = true};
      call(host ? *host : standIn, outcome);
    };
    if (!run->callBack(callWithHost) || outcome.failed)
      signalPassFailure();
  }

  /// None if MLIR has made the IR for itself, where Python's edits would not be followed.
  Transformation *findTransformation() {
    Transformation *run = Transformation::innermost();
    return run && rootOf(run->op().get()) == rootOf(getOperation()) ? run : nullptr;
  }

  void call(PassHost &owner, PassOutcome &outcome) {
    Transformation &run = *owner.run;
    OpRef op(getOperation(), run.op().tree());
    if (owner.mayBeUnreadable)
      run.makeReadable(op.get());
    bool edited = false;
    run.open(op.get(), /*listener=*/nullptr, [&] {
      uint64_t before = op.context().version();
      callWithOptions(wrap(AsOperation{op}), Loan(outcome, owner.lentPass).object());
      edited = op.context().version() != before;
    });
    // MLIR would verify the op once more unless all is preserved.
    if (edited)
      getAnalysisManager().invalidate({});
    markAllAnalysesPreserved();
    bool mayBeInvalid = edited || !owner.isKnownValid;
    if (mayBeInvalid && !outcome.failed && !owner.unverified.contains(this) && op.isAlive()) {
      outcome.failed = !isValid(run, op);
      owner.isKnownValid = true;
    }
  }

  void callWithOptions(nb::handle op, nb::handle pass) const {
    if (options.empty())
      return void(invoke(callable(), {op, pass}));
    nb::dict keywords;
    for (auto [keyword, value] : llvm::zip(about->keywords, options))
      keywords[keyword.parameter.c_str()] = value();
    callable()(op, pass, **keywords);
  }

  std::function<nb::object()> callable;
  /// Shared with clones, since Pass and its options keep only references to their names.
  std::shared_ptr<const PassDescription> about;
  PassHost *host;
  /// Each owns an option, and gives its value.
  std::vector<std::function<nb::object()>> options;
};

} // namespace

std::unique_ptr<Pass> createPythonPass(std::function<nb::object()> callable,
                                       std::shared_ptr<const PassDescription> description,
                                       PassHost *host) {
  if (host)
    host->hasPythonPasses = true;
  return std::make_unique<PythonPass>(std::move(callable), std::move(description), host);
}

bool isPythonPass(const Pass &pass) { return pass.getTypeID() == TypeID::get<PythonPass>(); }

void bindExternalPass(nb::module_ &passManager) {
  nb::class_<Lent<PassOutcome>>(passManager, "ExternalPass",
                                "The second argument of a Python pass; valid during that call.")
      .def(
          "signal_pass_failure", [](const Lent<PassOutcome> &self) { self.get().failed = true; },
          "Makes the pipeline fail once this call has returned.");
}

} // namespace keel
