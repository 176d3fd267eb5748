#include "jit/runtime/Engine.h"

#include "platform/CrashGuard.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <dlfcn.h>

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

/// Libraries stay loaded for good, as MLIR leaves them.
Expected<void *> openLibrary(const std::string &path) {
  if (void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL))
    return library;
  return createStringError(llvm::Twine("cannot load a shared library: ") + dlerror());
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
  std::vector<std::string> paths = options.sharedLibraries;
  paths.push_back(bundled("libmlir_c_runner_utils.so"));
  paths.push_back(bundled("libmlir_runner_utils.so"));
  for (const std::string &path : paths) {
    Expected<void *> library = openLibrary(path);
    if (!library)
      return library.takeError();
    // A library with this function tells MLIR of its symbols itself.
    if (!dlsym(*library, mlir::ExecutionEngine::kLibraryInitFnName))
      libraries.push_back(*library);
  }
  // The code generator adds calls of its own, to this library and to the libgcc that it brings.
  std::string conversions = bundled("libmlir_float16_utils.so");
  llvm::SmallVector<StringRef> sharedPaths(options.sharedLibraries);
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
    return createStringError("nothing defines the symbol" +
                             StringRef(missing.size() > 1 ? "s" : "") + " '" +
                             llvm::join(missing, "', '") + "'");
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
  if (Error error = link())
    return error;
  engine->initialize();
  return Error::success();
}

Error Engine::dumpObject(StringRef path) {
  std::lock_guard lock(mutex);
  if (!objectDump)
    return createStringError("the engine was made with enable_object_dump=False");
  if (anyExport.empty())
    return createStringError("the module exports nothing");
  if (Error error = link())
    return error;
  // MLIR only prints why it cannot write.
  std::error_code status;
  if (llvm::raw_fd_ostream probe(path, status); status)
    return llvm::createFileError(path, status);
  engine->dumpToObjectFile(path);
  return Error::success();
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
