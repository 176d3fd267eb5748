#include "jit/runtime/Code.h"

#include "jit/runtime/Call.h"
#include "jit/runtime/Stopwatch.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"

namespace keel::jit {
namespace {

/// Keeps a function of the user's that is called @log apart from the C library's.
constexpr llvm::StringLiteral suppliedPrefix = "keel_runtime.supplied.";

/// Whether the code and all the data that `module` defines will lie within 2 GB of each other.
bool isCompact(mlir::ModuleOp module) {
  mlir::DataLayout layout(module);
  uint64_t bytes = 0;
  for (auto global : module.getOps<mlir::LLVM::GlobalOp>())
    if (global.getSymName().starts_with(symbolPrefix))
      bytes += layout.getTypeSize(global.getType()) + global.getAlignment().value_or(0);
  return bytes < 1 << 30;
}

} // namespace

bool isRuntimeSymbol(llvm::StringRef symbol) {
  return symbol.starts_with(abi::prefix) || Call::findRuntime(symbol);
}

llvm::Error generateCode(mlir::ModuleOp module, llvm::ArrayRef<llvm::StringRef> names,
                         const Imports &imports, Code &code) {
  auto sortExternals = [&](llvm::Module &translated) {
    for (llvm::GlobalValue &global : translated.global_values()) {
      std::string symbol = global.getName().str();
      if (!global.isDeclaration() || global.use_empty() || symbol.starts_with("llvm."))
        continue;
      // Whatever its declaration says, it may lie anywhere.
      global.setVisibility(llvm::GlobalValue::DefaultVisibility);
      global.setDSOLocal(false);
      if (isRuntimeSymbol(symbol))
        continue;
      bool isSupplied = imports.supplies(symbol);
      if (isSupplied)
        global.setName(suppliedPrefix + symbol);
      (isSupplied ? code.supplied : code.fromProcess).push_back(std::move(symbol));
    }
  };
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  // In the large model that LLVM gives a JIT, each constant of a loop takes a register to point to.
  if (host->getTargetTriple().isX86() && isCompact(module))
    host->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return generateObject(module, names, std::move(*host), {sortExternals, nullptr})
      .moveInto(code.object);
}

llvm::Expected<std::unique_ptr<LoadedObject>> link(const Code &code, const Imports &imports) {
  llvm::StringMap<const char *> constants;
  for (const ExternalConstant &constant : code.constants)
    constants[constant.symbol] = constant.bytes->getBufferStart();
  auto resolve = [&](llvm::StringRef symbol) -> void * {
    if (symbol.consume_front(suppliedPrefix))
      return imports.findGiven(symbol);
    if (const char *bytes = constants.lookup(symbol))
      return const_cast<char *>(bytes);
    for (auto find : {Call::findRuntime, Stopwatch::findRuntime})
      if (void *address = find(symbol))
        return address;
    return imports.findElsewhere(symbol);
  };
  std::unique_ptr<LoadedObject> loaded;
  auto load = [&] { return LoadedObject::load(*code.object.file, resolve).moveInto(loaded); };
  if (llvm::Error error = catchFatalErrors(load))
    return error;
  return loaded;
}

} // namespace keel::jit
