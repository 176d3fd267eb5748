#include "jit/runtime/Engine.h"

#include "context/Boundary.h"
#include "translate/LlvmModule.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <sys/mman.h>
#include <unistd.h>

using llvm::createStringError;
using llvm::Expected;
using llvm::StringRef;

namespace keel::jit {

using llvm::Error; // Not keel::Error.

// MLIR would overwrite the triple, and make code for the host under the other target's rules.
Error checkTarget(mlir::ModuleOp module) {
  StringRef name = declaredTriple(module);
  if (name.empty())
    return Error::success();
  llvm::Triple host(llvm::sys::getProcessTriple()), target(llvm::Triple::normalize(name));
  if (target.getArch() == host.getArch() && target.isX32() == host.isX32() &&
      (target.getOS() == host.getOS() || target.isOSUnknown()))
    return Error::success();
  return createStringError("the module's llvm.target_triple is " + name + ", but this machine is " +
                           host.str());
}

char MissingSymbols::ID;

Error MissingSymbols::of(llvm::ArrayRef<StringRef> names) {
  return llvm::make_error<MissingSymbols>(llvm::formatv("nothing defines the symbol{0} '{1}'",
                                                        names.size() > 1 ? "s" : "",
                                                        llvm::join(names, "', '")),
                                          llvm::inconvertibleErrorCode());
}

Engine::Engine(mlir::ExecutionEngine *engine) : engine(engine), linked(engine != nullptr) {}

Engine::~Engine() {
  // A fatal error leaves LLVM's locks held and its state half changed.
  if (!codegenErrors.empty())
    std::ignore = engine.release();
}

Expected<std::unique_ptr<Engine>> Engine::create(mlir::ModuleOp module, const Options &options) {
  initializeTargetsOnce();
  auto engine = std::make_unique<Engine>();
  if (Error error = engine->guarded([&] { return engine->build(module, options); }))
    return error;
  return engine;
}

void Engine::onDiagnostic(const llvm::DiagnosticInfo *diagnostic, void *engine) {
  noteIfError(*diagnostic, static_cast<Engine *>(engine)->codegenErrors);
}

Error Engine::build(mlir::ModuleOp module, const Options &options) {
  if (Error error = checkTarget(module))
    return error;
  libraries.emplace(options.sharedLibraries);
  llvm::SmallVector<StringRef> sharedPaths(libraries->selfRegistering());

  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  auto level = static_cast<llvm::CodeGenOptLevel>(options.optLevel);
  host->setCodeGenOptLevel(level);
  if (options.positionIndependent)
    host->setRelocationModel(llvm::Reloc::PIC_);
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();

  auto optimize = mlir::makeOptimizingTransformer(options.optLevel, 0, machine->get());
  auto translate = [&](mlir::Operation *op, llvm::LLVMContext &context) {
    context.setDiagnosticHandlerCallBack(onDiagnostic, this);
    return translateAndVerify(op, context, codegenErrors);
  };
  auto transform = [&](llvm::Module *translated) {
    if (options.beforeOptimizing)
      options.beforeOptimizing(*translated);
    Error error = optimize(translated);
    noteSymbols(*translated);
    return error;
  };

  mlir::ExecutionEngineOptions engineOptions;
  engineOptions.llvmModuleBuilder = translate;
  engineOptions.transformer = transform;
  engineOptions.jitCodeGenOptLevel = level;
  engineOptions.sharedLibPaths = sharedPaths;
  engineOptions.enableObjectDump = objectDump = options.objectDump;
  // The listener for perf writes files under the home directory.
  engineOptions.enablePerfNotificationListener = false;
  return mlir::ExecutionEngine::create(module, engineOptions, std::move(*machine)).moveInto(engine);
}

void Engine::noteSymbols(llvm::Module &module) {
  hasConstructors =
      module.getNamedGlobal("llvm.global_ctors") || module.getNamedGlobal("llvm.global_dtors");
  for (llvm::GlobalValue &global : module.global_values()) {
    if (global.getName().starts_with("llvm.") || global.hasLocalLinkage())
      continue;
    if (!global.isDeclarationForLinker()) {
      defined.insert(global.getName());
      if (global.hasDefaultVisibility())
        anyExport = global.getName();
    } else if (!global.use_empty() && !global.hasExternalWeakLinkage()) {
      imports.push_back(global.getName().str());
    }
  }
}

void Engine::bind(StringRef name, void *address) {
  defined.insert(name);
  engine->registerSymbols([&](llvm::orc::MangleAndInterner intern) {
    llvm::orc::SymbolMap symbols;
    symbols[intern(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                             llvm::JITSymbolFlags::Exported};
    return symbols;
  });
}

Error Engine::define(StringRef name, void *address) {
  std::lock_guard lock(mutex);
  if (defined.contains(name))
    return createStringError("the symbol '" + name + "' is defined already");
  bind(name, address);
  return Error::success();
}

Error Engine::resolveImports() {
  llvm::StringMap<void *> found;
  llvm::SmallVector<StringRef> missing;
  for (const std::string &name : imports) {
    if (defined.contains(name))
      continue;
    if (void *address = libraries->find(name, Libraries::Among::All))
      found[name] = address;
    else if (llvm::errorToBool(engine->lookup(name).takeError()))
      missing.push_back(name);
    else
      defined.insert(name);
  }
  if (!missing.empty())
    return MissingSymbols::of(missing);
  libraries->forEachHelper([&](StringRef name, void *address) {
    if (!defined.contains(name))
      found.try_emplace(name, address);
  });
  for (auto &[name, address] : found)
    bind(name, address);
  return Error::success();
}

Error Engine::link() {
  if (linked)
    return Error::success();
  Error error = guarded([&]() -> Error {
    if (Error unresolved = resolveImports())
      return unresolved;
    return anyExport.empty() ? Error::success() : engine->lookup(anyExport).takeError();
  });
  linked = !error;
  return error;
}

Expected<PackedFunction> Engine::lookup(StringRef name) {
  std::lock_guard lock(mutex);
  if (Error error = link())
    return error;
  return llvm::expectedToOptional(engine->lookupPacked(name)).value_or(nullptr);
}

Error Engine::linkConstructors() {
  std::lock_guard lock(mutex);
  return hasConstructors ? link() : Error::success();
}

void Engine::runConstructors() {
  std::lock_guard lock(mutex);
  engine->initialize();
}

Expected<std::unique_ptr<llvm::MemoryBuffer>> Engine::object() {
  std::lock_guard lock(mutex);
  if (!objectDump)
    return createStringError("the engine was made with enable_object_dump=False");
  if (anyExport.empty())
    return createStringError("the module exports nothing");
  if (Error error = link())
    return error;
  // MLIR gives the object only to a file, and ends the process if that cannot be written.
  int file = memfd_create("object", MFD_CLOEXEC);
  if (file < 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  llvm::scope_exit closer([&] { close(file); });
  std::string path = "/proc/self/fd/" + std::to_string(file);
  if (Error error = guarded([&] {
        engine->dumpToObjectFile(path);
        return Error::success();
      }))
    return error;
  return llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path));
}

/// LLVM would end the process, for instance over an instruction that the host lacks.
Error Engine::guarded(llvm::function_ref<Error()> body) {
  std::optional<Error> result;
  if (codegenErrors.empty()) {
    // Of its own, so that a crash ends here and the engine's lock is given back.
    Boundary call;
    bool returned = false;
    llvm::scope_exit noteFailure([&] {
      if (!returned)
        codegenErrors += call.crash() ? *call.crash() : "out of memory";
    });
    returned = call.run([&] { result.emplace(body()); });
    if (call.crash() && StringRef(*call.crash()).starts_with("Unable to allocate"))
      throwOutOfMemory();
  }
  if (codegenErrors.empty())
    return std::move(*result);
  return createStringError("LLVM cannot compile the module: " + StringRef(codegenErrors).trim());
}

} // namespace keel::jit
