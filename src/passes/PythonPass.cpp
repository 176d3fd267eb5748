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

  PythonPass(nb::handle callable, std::shared_ptr<const PassDescription> shared, PassHost &host)
      : Pass(TypeID::get<PythonPass>(),
             shared->opName.empty() ? std::nullopt : std::optional<StringRef>(shared->opName)),
        callable(callable), about(std::move(shared)), host(host) {}

  StringRef getName() const override { return about->name; }
  StringRef getArgument() const override { return about->argument; }
  StringRef getDescription() const override { return about->description; }

private:
  using Pass::canScheduleOn;
  bool canScheduleOn(RegisteredOperationName name) const override {
    return about->opName.empty() || name.getStringRef() == about->opName;
  }

  std::unique_ptr<Pass> clonePass() const override { return std::make_unique<PythonPass>(*this); }

  void runOnOperation() override {
    if (!host.run) {
      emitError(getOperation()->getLoc(), "a Python pass can run only through PassManager.run");
      return signalPassFailure();
    }
    PassOutcome outcome;
    if (!host.run->callBack([&] { call(*host.run, outcome); }) || outcome.failed)
      signalPassFailure();
  }

  void call(Transformation &run, PassOutcome &outcome) {
    OpRef op(getOperation(), run.op().tree());
    bool edited = false;
    run.open(op.get(), /*listener=*/nullptr, [&] {
      uint64_t before = op.context().version();
      invoke(callable, {wrap(AsOperation{op}), Loan(outcome).object()});
      edited = op.context().version() != before;
    });
    if (!edited)
      markAllAnalysesPreserved();
    bool mayBeInvalid = edited || !host.isKnownValid;
    if (mayBeInvalid && !outcome.failed && !host.unverified.contains(this) && op.isAlive()) {
      outcome.failed = !isValid(run, op);
      host.isKnownValid = true;
    }
  }

  nb::handle callable;
  /// Shared with clones, since Pass keeps only a reference to the op name.
  std::shared_ptr<const PassDescription> about;
  PassHost &host;
};

} // namespace

std::unique_ptr<Pass> createPythonPass(nb::handle callable, PassDescription description,
                                       PassHost &host) {
  return std::make_unique<PythonPass>(
      callable, std::make_shared<const PassDescription>(std::move(description)), host);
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
