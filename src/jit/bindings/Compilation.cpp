#include "jit/bindings/Compilation.h"

#include "context/Verify.h"
#include "define/OpModel.h"
#include "ir/Source.h"
#include "jit/bindings/Arrays.h"
#include "passes/Registration.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

#include <malloc.h>

using llvm::StringRef;
using mlir::ModuleOp;

namespace keel::jit {
namespace {

ModuleOp checkedModule(const OpRef &op, StringRef argument) {
  auto module = mlir::dyn_cast<ModuleOp>(op.get());
  if (!module)
    throwValueError("{0} must be a builtin.module, not {1}", argument, op->getName());
  verifyOrThrow(op, (argument + " is not valid").str());
  return module;
}

/// Whether `op` might do something else in a new context, or must not be run twice.
bool isExtension(mlir::Operation *op) {
  static constexpr llvm::StringLiteral stock[] = {
      "affine", "arith",  "bufferization", "builtin", "cf",     "complex", "func",
      "index",  "linalg", "llvm",          "math",    "memref", "pdl",     "scf",
      "tensor", "tosa",   "transform",     "ub",      "vector"};
  StringRef name = op->getName().getStringRef();
  return !llvm::is_contained(stock, op->getName().getDialectNamespace()) ||
         define::OpModel::of(op->getName()) || name == "transform.apply_registered_pass" ||
         name == "transform.print";
}

bool hasExtensions(ModuleOp module) {
  auto visit = [](mlir::Operation *op) {
    return isExtension(op) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return module && module.walk(visit).wasInterrupted();
}

bool hasLargeWeights(const Code &code) {
  auto sizeOf = [](const ExternalConstant &constant) { return constant.bytes->getBufferSize(); };
  return llvm::sum_of(llvm::map_range(code.constants, sizeOf)) > 1 << 20;
}

/// Null after an error.
std::unique_ptr<llvm::MemoryBuffer> bytecodeOf(ModuleOp module) {
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (module && mlir::failed(mlir::writeBytecodeToFile(module, stream)))
    return nullptr;
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         /*RequiresNullTerminator=*/false);
}

/// A Source as IR again. Its weights stay in the context, so that is a new one if it can be.
struct Reopened {
  explicit Reopened(const Source &source) {
    Context *context = source.needsExtensions ? currentContext() : nullptr;
    nb::object fresh;
    if (!context) {
      fresh = nb::module_::import_("mlir.ir").attr("Context")();
      context = nb::cast<Context *>(fresh);
      context->get()->allowUnregisteredDialects();
    }
    context->loadAllDialects();
    module = parseSource(*context, source.module->getBuffer(), "-", /*asModule=*/true);
    if (source.schedule->getBufferSize() != 0)
      schedule = parseSource(*context, source.schedule->getBuffer(), "-", /*asModule=*/true);
  }

  OpRef module, schedule;
};

/// Checks both modules, and runs `body` on them without the GIL.
void withModules(const OpRef &module, const OpRef &schedule, StringRef failure,
                 llvm::function_ref<bool(ModuleOp, ModuleOp)> body) {
  Context &context = Context::of(module);
  if (schedule)
    checkSameContext(context, schedule, "schedule");
  context.loadAllDialects();
  registerPassesOnce();
  Boundary call(context);
  ModuleOp payload = checkedModule(module, "module");
  ModuleOp transforms = schedule ? checkedModule(schedule, "schedule") : nullptr;
  call.finish(call.run([&] { return body(payload, transforms); }, Boundary::Mode::ReleaseGil),
              failure);
}

/// Returns whether there was none.
bool report(llvm::Error error, mlir::Location location) {
  if (!error)
    return true;
  mlir::emitError(location, llvm::toString(std::move(error)));
  return false;
}

void checkAllSupplied(const Code &code, const Imports &imports) {
  llvm::SmallVector<StringRef> missing;
  for (const std::string &symbol : code.supplied)
    if (!imports.findGiven(symbol))
      missing.push_back(Imports::declaredName(symbol));
  if (!missing.empty())
    throwValueError("the kernels were compiled with '{0}' from symbols or shared_libs, which must "
                    "be given again",
                    llvm::join(missing, "', '"));
}

} // namespace

Compilation::Compilation(const OpRef &module, const OpRef &schedule, bool isProfiled,
                         Settings settings)
    : settings(std::move(settings)) {
  importNumPy();
  compile(module, schedule, isProfiled);
}

Compilation::Compilation(Program saved, Settings given) : settings(std::move(given)) {
  importNumPy();
  const Imports &imports = settings.imports;
  checkAllSupplied(saved.code, imports);
  auto isSupplied = [&](StringRef symbol) { return imports.supplies(symbol); };
  if (saved.code.object.file && llvm::none_of(saved.code.fromProcess, isSupplied)) {
    program = std::move(saved);
    Boundary call;
    std::string failure;
    if (!call.run([&] { return (failure = llvm::toString(link())).empty(); }))
      call.failAs(PyExc_ValueError, "the kernels cannot be linked: " + failure);
    return;
  }
  nb::module_::import_("logging")
      .attr("getLogger")("mlir.jit")
      .attr("info")("compiling saved kernels again: they were made %s",
                    saved.code.object.file ? "with other symbols"
                                           : "by another build or for another processor");
  Reopened source(saved.source);
  bool isProfiled = saved.source.isProfiled;
  saved = {};
  compile(source.module, source.schedule, isProfiled);
}

void Compilation::compile(const OpRef &moduleRef, const OpRef &scheduleRef, bool isProfiled) {
  auto body = [&](ModuleOp givenModule, ModuleOp givenSchedule) {
    // A signal handler may edit the originals meanwhile.
    mlir::OwningOpRef<ModuleOp> module = givenModule.clone();
    mlir::OwningOpRef<ModuleOp> schedule = givenSchedule ? givenSchedule.clone() : nullptr;
    Source &source = program.source;
    source.isProfiled = isProfiled;
    source.needsExtensions = hasExtensions(*module) || hasExtensions(*schedule);

    std::optional<Lowered> lowered =
        lower(*module, *schedule, {.keepStages = source.needsExtensions, .profile = isProfiled});
    if (!lowered)
      return false;
    program.signatures = std::move(lowered->signatures);
    program.timedOps = std::move(lowered->timedOps);
    program.stages = std::move(lowered->stages);
    program.code.checks = std::move(lowered->checks);
    program.code.constants = std::move(lowered->constants);
    auto names = llvm::map_to_vector(program.signatures,
                                     [](const Signature &each) -> StringRef { return each.name; });
    if (!report(generateCode(*lowered->module, names, settings.imports, program.code),
                module->getLoc()) ||
        !report(link(), module->getLoc()))
      return false;

    // Last, so that this copy of the weights takes the place of the compiler's memory.
    lowered.reset();
    if (hasLargeWeights(program.code))
      malloc_trim(0);
    source.module = bytecodeOf(*module);
    source.schedule = bytecodeOf(*schedule);
    return source.module && source.schedule;
  };
  withModules(moduleRef, scheduleRef, "Cannot compile the module", body);
}

llvm::Error Compilation::link() {
  if (llvm::Error error = jit::link(program.code, settings.imports).moveInto(loaded))
    return error;
  for (const Signature &signature : program.signatures)
    if (!entryOf(signature))
      return llvm::createStringError("no code was made for @" + signature.name);
  if (program.source.isProfiled)
    timers = std::make_unique<Timer[]>(program.timedOps.size());
  return llvm::Error::success();
}

PackedFunction Compilation::entryOf(const Signature &signature) const {
  return reinterpret_cast<PackedFunction>(loaded->find(entrySymbol(signature.name)));
}

void Compilation::lowerAgain(LoweringOptions options, StringRef failure,
                             llvm::function_ref<llvm::Error(Lowered)> use) const {
  Reopened source(program.source);
  withModules(source.module, source.schedule, failure, [&](ModuleOp module, ModuleOp schedule) {
    std::optional<Lowered> lowered = lower(module, schedule, options);
    return lowered && report(use(std::move(*lowered)), module.getLoc());
  });
}

const Stages &Compilation::getStages() {
  if (program.source.needsExtensions)
    return program.stages;
  if (laterStages)
    return *laterStages;
  Stages stages;
  lowerAgain({.keepStages = true, .profile = program.source.isProfiled},
             "Cannot lower the module again", [&](Lowered lowered) {
               stages = std::move(lowered.stages);
               return llvm::Error::success();
             });
  // Another thread may have got there first.
  return laterStages ? *laterStages : laterStages.emplace(std::move(stages));
}

} // namespace keel::jit
