#include "passes/Manager.h"

#include "context/ThreadPool.h"
#include "context/Verify.h"
#include "passes/Interruption.h"
#include "passes/NamedPasses.h"
#include "passes/Pipeline.h"
#include "passes/Registration.h"

#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace keel {
namespace {

template <typename Instrumentation>
Instrumentation &instrument(PassManager &passes) {
  auto *added = new Instrumentation;
  passes.addInstrumentation(std::unique_ptr<PassInstrumentation>(added));
  return *added;
}

/// How much `op` alone gives the usual passes to do, where most ops count as one.
int64_t weightOf(Operation *op) {
  // Inlining can double the IR with every second call.
  constexpr int64_t callWeight = 8, elementsPerOp = 64;
  if (isa<CallOpInterface>(op))
    return callWeight;
  // Folding goes through a constant's elements.
  auto constant = op->hasTrait<OpTrait::ConstantLike>()
                      ? op->getAttrOfType<DenseElementsAttr>("value")
                      : nullptr;
  return constant && !constant.isSplat() ? 1 + constant.size() / elementsPerOp : 1;
}

/// Whether the usual passes are done with `op` sooner than a thread could take it over.
bool isSmall(Operation *op) {
  int64_t room = 64;
  auto visit = [&](Operation *each) { return WalkResult(success((room -= weightOf(each)) >= 0)); };
  return !op->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

} // namespace

Manager::Manager(Context &context, std::unique_ptr<PassManager> passes)
    : contextObject(nb::borrow(context.object())), context(context), passes(std::move(passes)),
      onlyPython(this->passes->empty()), need(onlyPython ? DialectNeed::None : DialectNeed::All),
      progress(instrument<Progress>(*this->passes)) {
  makeInterruptible(*this->passes);
  context.loadDialectOf(this->passes->getOpAnchorName());
}

Manager::~Manager() {
  if (disowned)
    std::ignore = passes.release();
}

void Manager::setDisowned(bool value) {
  if (value && hasCallbacks())
    throwValueError("a pass manager with Python passes or instrumentations cannot be given away");
  disowned = value;
}

PassManager &Manager::edit() const {
  while (read(), runner) {
    if (hasCallbacks() || runner->thread == std::this_thread::get_id() ||
        runner->forks != ThreadPool::countForks() || !Py_IsInitialized())
      throwRuntimeError("the pass manager is running");
    nb::module_::import_("time").attr("sleep")(0.001);
  }
  return *passes;
}

PassManager &Manager::watch() {
  PassManager &result = edit();
  isWatched = true;
  return result;
}

PassManager &Manager::share() {
  PassManager &result = edit();
  dropThreadCopies();
  onlyPython = false;
  need = DialectNeed::All;
  return result;
}

void Manager::dropThreadCopies() {
  if (!copiedWith)
    return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  passes->printAsTextualPipeline(stream);
  static_cast<OpPassManager &>(*passes) = parsePipeline(text);
  copiedWith.reset();
}

nb::handle Manager::hold(nb::handle callable) {
  if (disowned)
    throwValueError("the pass manager has been given away");
  callables.append(callable);
  return callable;
}

void Manager::addText(StringRef text, function_ref<void(OpPassManager &, StringRef)> parse) {
  text.consume_front("\xEF\xBB\xBF");
  PassManager &target = edit();
  dropThreadCopies();
  HostScope scope(host);
  // Parsing may make Python passes and then fail.
  auto undo = llvm::scope_exit([&, had = host.hasPythonPasses] { host.hasPythonPasses = had; });
  parse(target, text);
  undo.release();
  onlyPython = false;
  need = std::max(need, loadForPipeline(*target.getContext(), text));
}

void Manager::addPython(nb::handle callable, PassDescription description) {
  context.loadDialectOf(description.opName);
  OpPassManager *parent = &edit();
  dropThreadCopies();
  hold(callable);
  std::optional<StringRef> anchor = parent->getOpName();
  if (anchor && !description.opName.empty() && *anchor != description.opName)
    parent = &parent->nest(description.opName);
  parent->addPass(createPythonPass([callable] { return nb::borrow(callable); },
                                   std::make_shared<PassDescription>(std::move(description)),
                                   &host));
}

void Manager::addInstrumentation(const Hook &beforePass, const Hook &afterPass,
                                 const Hook &afterFailure) {
  if (!beforePass && !afterPass && !afterFailure)
    throwTypeError("give at least one of before_pass, after_pass and after_failure");
  PassManager &target = watch();
  auto held = [&](const Hook &hook) { return hook ? hold(*hook) : nb::handle(); };
  addHooks(target, {held(beforePass), held(afterPass), held(afterFailure)}, host);
}

void Manager::enableVerifier(bool enable) {
  edit().enableVerifier(enable);
  verifies = enable;
}

void Manager::enableTiming() {
  PassManager &target = edit();
  if (!timing)
    timing = &Timing::addTo(target);
}

void Manager::enableReproducer(std::string path) {
  watch();
  if (!reproducer)
    reproducer = &instrument<Reproducer>(*passes);
  reproducer->setPath(std::move(path));
}

void Manager::run(const OpRef &op) {
  checkSameContext(context, op, "the operation");
  // Passes such as transform-interpreter look up others by name.
  if (!onlyPython)
    registerPassesOnce();
  edit();
  // Before anything that can let another thread in.
  llvm::SaveAndRestore<std::optional<Runner>> claimed(
      runner, Runner{std::this_thread::get_id(), ThreadPool::countForks()});
  if (crashedThread && (timing || crashedThread != std::this_thread::get_id()))
    throwRuntimeError("the pass manager has crashed in an earlier run; make a new one");
  progress.clear();
  auto dropSnapshot = llvm::scope_exit([&] {
    if (reproducer)
      reproducer->clear();
  });
  try {
    transform(op);
  } catch (nb::python_error &error) {
    nameFailedPass(error);
    throw;
  }
}

void Manager::transform(const OpRef &op) {
  bool startsInPython = !passes->empty() && isPythonPass(*passes->begin());
  host.isKnownValid = !startsInPython || isKnownValid(op);
  host.mayBeUnreadable = !verifies && !onlyPython;
  // Python may load any dialect once the native passes have collected their patterns.
  bool needsAll = host.hasPythonPasses && need != DialectNeed::None;
  // Some of MLIR's passes add declarations to the module around their op.
  Transformation run(op, "a pass",
                     onlyPython ? Transformation::Reach::Inside : Transformation::Reach::Beside,
                     startsInPython ? Transformation::Input::Any : Transformation::Input::Valid,
                     needsAll ? DialectNeed::All : need);
  if (onlyPython)
    run.pauseEdits();
  auto loaded = [&] { return size_t(context.get()->getRegistryHash()); };
  if (copiedWith && *copiedWith != loaded())
    dropThreadCopies();
  run.setCulprit([&] { return progress.noteCrash(); });
  findUnverifiedPasses();
  bool succeeded = false;
  {
    llvm::SaveAndRestore running(host.run, &run);
    Operation *target = op.get();
    auto noteCrash = llvm::scope_exit([&] {
      if (run.crash() && (isWatched || timing))
        crashedThread = std::this_thread::get_id();
    });
    Boundary::Mode mode = chooseMode(target);
    if (mode == Boundary::Mode::Parallel && need == DialectNeed::Folding && !needsAll)
      copiedWith = loaded();
    succeeded = run.execute(mode, [&] {
      if (reproducer)
        reproducer->start(target, verifies);
      return timing ? timing->run(*passes, target) : passes->run(target);
    });
  }
  if (succeeded && verifies)
    noteVerified(op);
  else if (succeeded)
    run.makeReadable();
  run.finish(succeeded, "Failure while executing pass pipeline");
}

Boundary::Mode Manager::chooseMode(Operation *op) const {
  if (isWatched)
    return Boundary::Mode::ReleaseGil;
  if (host.hasPythonPasses && !ordered)
    return Boundary::Mode::Parallel;
  // The passes whose needs are known are the usual ones.
  if (onlyPython || (need != DialectNeed::All && isSmall(op)))
    return Boundary::Mode::KeepGil;
  return host.hasPythonPasses ? Boundary::Mode::ReleaseGil : Boundary::Mode::Parallel;
}

void Manager::findUnverifiedPasses() {
  host.unverified.clear();
  if (verifies)
    return;
  for (const Pass &pass : llvm::reverse(passes->getPasses())) {
    if (!isPythonPass(pass))
      break;
    host.unverified.insert(&pass);
  }
}

/// The message and the diagnostics stay as upstream has them.
void Manager::nameFailedPass(const nb::python_error &error) {
  const std::optional<Progress::Failure> &failure = progress.failure();
  nb::object cls = nb::module_::import_("mlir._mlir_libs._errors").attr("MLIRError");
  if (!failure || !error.matches(cls) || !error.value().attr("failed_pass").is_none())
    return;
  nb::list lines;
  if (!failure->isCrash)
    lines.append(Text{llvm::formatv("The pass '{0}' failed on {1}.", failure->pass, failure->op)});
  if (reproducer)
    lines.append(Text{reproducer->write(context)});
  error.value().attr("failed_pass") = Text{failure->pass};
  error.value().attr("_closing_lines") = lines;
}

int Manager::traverse(visitproc visit, void *arg) const {
  Py_VISIT(contextObject.ptr());
  Py_VISIT(callables.ptr());
  return 0;
}

} // namespace keel
