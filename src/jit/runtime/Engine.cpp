#include "jit/runtime/Engine.h"

#include "compat/ProcessState.h"
#include "platform/CrashGuard.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

using llvm::createStringError;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace keel::jit {
namespace {

/// Without a handler, LLVM exits on an error such as bad inline assembly.
void onDiagnostic(const llvm::DiagnosticInfo *diagnostic, void *errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

void initializeLLVM() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmParser();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

/// The path of a library that ships beside this one.
std::string bundled(StringRef name) {
  Dl_info self;
  dladdr(reinterpret_cast<void *>(&initializeLLVM), &self);
  return (llvm::sys::path::parent_path(self.dli_fname) + "/" + name).str();
}

/// Libraries stay loaded for good, as MLIR leaves them. Null on failure, which dlerror() explains.
void *openLibrary(const std::string &path, llvm::ArrayRef<StringRef> earlier) {
  if (void *library = dlopen(path.c_str(), RTLD_NOW))
    return library;
  // It may use the symbols of an earlier one without having been linked to it.
  if (!dlopen(path.c_str(), RTLD_LAZY))
    return nullptr;
  for (StringRef other : earlier)
    makeSymbolsGlobal(other.str().c_str());
  return dlopen(path.c_str(), RTLD_LAZY);
}

/// MLIR would overwrite the triple, and make code for the host under the other target's rules.
Error checkTarget(mlir::ModuleOp module) {
  auto name =
      module->getAttrOfType<mlir::StringAttr>(mlir::LLVM::LLVMDialect::getTargetTripleAttrName());
  if (!name || name.empty())
    return Error::success();
  llvm::Triple host(llvm::sys::getProcessTriple()), target(llvm::Triple::normalize(name));
  if (target.getArch() == host.getArch() && target.isX32() == host.isX32() &&
      (target.getOS() == host.getOS() || target.isOSUnknown()))
    return Error::success();
  return createStringError("the module's llvm.target_triple is " + name.getValue() +
                           ", but this machine is " + host.str());
}

/// What `library` only gets from another, such as malloc, a preloaded library may have replaced.
void *addressIn(void *library, const char *name) {
  void *address = dlsym(library, name), *own = nullptr, *definer = nullptr;
  Dl_info info;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&own));
  dladdr1(address, &info, &definer, RTLD_DL_LINKMAP);
  void *global = definer == own ? nullptr : dlsym(RTLD_DEFAULT, name);
  return global ? global : address;
}

} // namespace

char MissingSymbols::ID;

Engine::Engine(mlir::ExecutionEngine *engine) : engine(engine), linked(engine != nullptr) {}

Engine::~Engine() {
  // A fatal error leaves LLVM's locks held and its state half changed.
  if (!codegenErrors.empty())
    std::ignore = engine.release();
}

Expected<std::unique_ptr<Engine>> Engine::create(mlir::ModuleOp module, const Options &options) {
  initializeLLVM();
  auto engine = std::make_unique<Engine>();
  if (Error error = engine->guarded([&] { return engine->build(module, options); }))
    return error;
  return engine;
}

Error Engine::build(mlir::ModuleOp module, const Options &options) {
  if (Error error = checkTarget(module))
    return error;
  llvm::SmallVector<StringRef> sharedPaths;
  auto load = [&](const std::string &path) {
    void *library = openLibrary(path, sharedPaths);
    if (!library)
      unloadable.emplace_back(dlerror());
    // A library with this function tells MLIR of its symbols itself.
    else if (!dlsym(library, mlir::ExecutionEngine::kLibraryInitFnName))
      libraries.push_back(library);
    return library != nullptr;
  };
  for (const std::string &path : options.sharedLibraries)
    if (load(path))
      sharedPaths.push_back(path);
  load(bundled("libmlir_c_runner_utils.so"));
  load(bundled("libmlir_runner_utils.so"));
  // The code generator adds calls of its own, to this library and to the libgcc that it brings.
  std::string conversions = bundled("libmlir_float16_utils.so");
  sharedPaths.push_back(conversions);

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
    context.setDiagnosticHandlerCallBack(onDiagnostic, &codegenErrors);
    auto translated = mlir::translateModuleToLLVMIR(op, context, "LLVMDialectModule",
                                                    /*disableVerification=*/true);
    llvm::raw_string_ostream errors(codegenErrors);
    if (translated && llvm::verifyModule(*translated, &errors))
      translated.reset();
    return translated;
  };
  auto transform = [&](llvm::Module *translated) {
    if (options.prepare)
      options.prepare(*translated);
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
    // MLIR alone would prefer whichever library any engine of the process has loaded first.
    auto library = llvm::find_if(libraries, [&](void *each) { return dlsym(each, name.c_str()); });
    if (library != libraries.end())
      found[name] = addressIn(*library, name.c_str());
    else if (llvm::errorToBool(engine->lookup(name).takeError()))
      missing.push_back(name);
    else
      defined.insert(name);
  }
  if (!missing.empty())
    return llvm::make_error<MissingSymbols>(llvm::formatv("nothing defines the symbol{0} '{1}'",
                                                          missing.size() > 1 ? "s" : "",
                                                          llvm::join(missing, "', '")),
                                            llvm::inconvertibleErrorCode());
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

Error Engine::initialize() {
  std::lock_guard lock(mutex);
  if (hasConstructors)
    if (Error error = link())
      return error;
  engine->initialize();
  return Error::success();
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
  if (codegenErrors.empty() && !runGuarded([&] { result.emplace(body()); }))
    codegenErrors += lastFault();
  if (codegenErrors.empty())
    return std::move(*result);
  return createStringError("LLVM cannot compile the module: " + StringRef(codegenErrors).trim());
}

} // namespace keel::jit
