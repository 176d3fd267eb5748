#include "passes/Instrumentation.h"

#include "context/ThreadPool.h"
#include "ir/Handles.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace keel {
namespace {

std::string describe(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto symbol = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
    text += " " + printed(FlatSymbolRefAttr::get(symbol));
  return text;
}

/// Also after an exception, which is when the text is most wanted.
void writeToStderr(StringRef text) {
  Boundary::cleanUp([&] {
    nb::object file = nb::borrow(PySys_GetObject("stderr"));
    if (!file || file.is_none())
      return;
    try {
      file.attr("write")(text);
      if (nb::hasattr(file, "flush"))
        file.attr("flush")();
    } catch (nb::python_error &error) {
      // A standard error that is closed or full is no reason to fail the passes.
      if (!error.matches(PyExc_OSError))
        throw;
    }
  });
}

class HookCaller final : public PassInstrumentation {
public:
  HookCaller(Hooks hooks, PassHost &host) : hooks(hooks), host(host) {}

private:
  void runBeforePass(Pass *pass, Operation *op) override {
    call(hooks.beforePass, pass, op, host.mayBeUnreadable);
  }
  void runAfterPass(Pass *pass, Operation *op) override {
    call(hooks.afterPass, pass, op, host.mayBeUnreadable);
  }
  void runAfterPassFailed(Pass *pass, Operation *op) override {
    call(hooks.afterFailure, pass, op, /*mayBeUnreadable=*/true);
  }

  void call(nb::handle hook, Pass *pass, Operation *op, bool mayBeUnreadable) {
    if (!host.run || isNestedPipeline(*pass) || (!hook && !mayBeUnreadable))
      return;
    unsigned forks = ThreadPool::countForks();
    bool returned = host.run->callBack([&] {
      // Even with no hook now, since one for another op can come here through their parent.
      if (mayBeUnreadable)
        host.run->makeReadable(op);
      OpRef handle(op, host.run->op().tree());
      if (hook)
        invoke(hook, {toPython(nameOf(*pass)), wrap(AsOperation{handle})});
    });
    // MLIR calls this under a lock that only the parent's thread could release.
    if (forks != ThreadPool::countForks())
      Transformation::giveUp("it cannot go on in a child that a hook has forked");
    if (!returned)
      signalPassFailure(pass);
  }

  Hooks hooks;
  PassHost &host;
};

class StderrPrinter final : public PassManager::IRPrinterConfig {
public:
  StderrPrinter(bool beforeAll, bool afterAll, const IRPrinterConfig &config)
      : IRPrinterConfig(config), beforeAll(beforeAll), afterAll(afterAll) {}

private:
  void printBeforeIfEnabled(Pass *, Operation *, PrintCallbackFn print) override {
    if (beforeAll)
      write(print);
  }
  void printAfterIfEnabled(Pass *, Operation *, PrintCallbackFn print) override {
    if (afterAll)
      write(print);
  }

  static void write(PrintCallbackFn print) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    print(stream);
    writeToStderr(text);
  }

  bool beforeAll, afterAll;
};

} // namespace

bool isNestedPipeline(const Pass &pass) {
  return pass.getArgument().empty() && pass.getName() == "mlir::detail::OpToOpPassAdaptor";
}

StringRef nameOf(const Pass &pass) {
  return pass.getArgument().empty() ? pass.getName() : pass.getArgument();
}

void Progress::clear() {
  running.clear();
  firstFailure.reset();
}

std::string Progress::noteCrash() {
  auto passes = llvm::reverse(running);
  auto culprit = llvm::find_if(passes, [](Pass *pass) { return !isNestedPipeline(*pass); });
  if (culprit == passes.end())
    return "a pass";
  firstFailure = {nameOf(**culprit).str(), {}, /*isCrash=*/true};
  return "the pass " + firstFailure->pass;
}

void Progress::runBeforePass(Pass *pass, Operation *) { running.push_back(pass); }

void Progress::runAfterPass(Pass *pass, Operation *) { llvm::erase(running, pass); }

void Progress::runAfterPassFailed(Pass *pass, Operation *op) {
  llvm::erase(running, pass);
  if (firstFailure)
    return;
  firstFailure = {nameOf(*pass).str(), describe(op)};
  // None of its passes failed, but they have left the op around theirs invalid.
  if (isNestedPipeline(*pass)) {
    firstFailure->pass.clear();
    llvm::raw_string_ostream stream(firstFailure->pass);
    pass->printAsTextualPipeline(stream);
  }
}

void addHooks(PassManager &passes, Hooks hooks, PassHost &host) {
  passes.addInstrumentation(std::make_unique<HookCaller>(hooks, host));
}

void printToStderr(PassManager &passes, bool beforeAll, bool afterAll,
                   const PassManager::IRPrinterConfig &config) {
  passes.enableIRPrinting(std::make_unique<StderrPrinter>(beforeAll, afterAll, config));
}

Timing &Timing::addTo(PassManager &passes) {
  auto timing = std::make_unique<Timing>();
  Timing &added = *timing;
  added.timers.setEnabled(true);
  added.timers.setOutput(
      createOutputStrategy(DefaultTimingManager::OutputFormat::Text, added.stream));
  // MLIR takes only a scope that is running, and keeps a reference to it.
  added.whole = added.timers.getRootScope();
  passes.enableTiming(added.whole);
  added.whole.stop();
  passes.addInstrumentation(std::move(timing));
  return added;
}

Timing::~Timing() { timers.setEnabled(false); }

LogicalResult Timing::run(PassManager &passes, Operation *op) {
  timers.clear();
  whole = timers.getRootScope();
  LogicalResult result = passes.run(op);
  whole.stop();
  timers.print();
  writeToStderr(std::exchange(report, {}));
  return result;
}

} // namespace keel
