#include "jit/export/Export.h"

#include "jit/export/Embedded.h"
#include "jit/export/Entry.h"
#include "jit/runtime/Codegen.h"
#include "translate/LlvmModule.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace llvm;

namespace keel::jit {
namespace {

constexpr StringLiteral frameBytesSymbol = "keel_runtime.frame_bytes";

std::unique_ptr<MCSubtargetInfo> subtargetOf(StringRef cpu, StringRef features) {
  initializeTargetsOnce();
  Triple triple(sys::getProcessTriple());
  std::string error;
  return std::unique_ptr<MCSubtargetInfo>(
      TargetRegistry::lookupTarget(triple, error)->createMCSubtargetInfo(triple, cpu, features));
}

orc::JITTargetMachineBuilder targetFor(StringRef cpu) {
  orc::JITTargetMachineBuilder target = cantFail(orc::JITTargetMachineBuilder::detectHost());
  if (cpu != "native")
    target.setCPU(cpu.str()).setFeatures("");
  bool isX86 = target.getTargetTriple().isX86();
  // It gains nothing, and would keep code from an AMD processor off Intel's.
  if (isX86)
    target.addFeatures({"-sse4a"});
  // Weights may take more than the 2 GB of the small model.
  target.setRelocationModel(Reloc::PIC_).setCodeModel(isX86 ? CodeModel::Medium : CodeModel::Small);
  target.getOptions().EmulatedTLS = false;
  return target;
}

std::string featuresOf(orc::JITTargetMachineBuilder &target) {
  std::string list = ",";
  auto subtarget = subtargetOf(target.getCPU(), target.getFeatures().getString());
  for (const SubtargetFeatureKV &feature : subtarget->getEnabledProcessorFeatures())
    list.append(feature.Key).append(",");
  return list;
}

/// Defines the constants that are still in use.
void addConstants(Module &module, std::vector<ExternalConstant> constants) {
  for (ExternalConstant &constant : constants) {
    GlobalVariable *declared = module.getNamedGlobal(constant.symbol);
    if (!declared || declared->use_empty())
      continue;
    declared->replaceInitializer(ConstantDataArray::getString(
        module.getContext(), constant.bytes->getBuffer(), /*AddNull=*/false));
    declared->setAlignment(Align(constantAlignment));
    constant.bytes.reset();
  }
}

Error addRuntime(Module &module) {
  std::unique_ptr<Module> runtime;
  if (Error error = parseBitcodeFile(MemoryBufferRef(runtimeBitcode(), ""), module.getContext())
                        .moveInto(runtime))
    return error;
  runtime->setTargetTriple(module.getTargetTriple());
  for (GlobalValue &global : runtime->global_values()) {
    StringRef name = global.getName();
    // Such as malloc, of which the runtime itself needs the C library's.
    if (name.consume_front(abi::prefix))
      if (Function *replaced = module.getFunction(name); replaced && replaced->isDeclaration())
        replaced->setName(global.getName());
    // The program may have a function of that name, for the module to call.
    if (!global.isDeclaration() && !global.getName().starts_with(abi::prefix) &&
        !name.starts_with("__"))
      global.setLinkage(GlobalValue::InternalLinkage);
  }
  if (Linker::linkModules(module, std::move(runtime)))
    return createStringError("the runtime cannot be linked to the module");
  for (GlobalValue &global : module.global_values())
    if (global.isDeclaration() && !global.use_empty() && global.getName().starts_with(abi::prefix))
      return createStringError("exported code cannot have " + global.getName());
  return Error::success();
}

/// The size of the frames is known only once the code has been emitted.
void writeFrameBytes(std::string &bytes, uint64_t frameBytes) {
  auto file = cantFail(object::ObjectFile::createObjectFile(MemoryBufferRef(bytes, "")));
  for (const object::SymbolRef &symbol : file->symbols()) {
    if (cantFail(symbol.getName()) != frameBytesSymbol)
      continue;
    StringRef section = cantFail(cantFail(symbol.getSection())->getContents());
    size_t offset = section.data() - bytes.data() + cantFail(symbol.getValue());
    support::endian::write64le(&bytes[offset], frameBytes);
  }
}

} // namespace

bool isKnownCpu(StringRef cpu) {
  if (cpu == "native")
    return true;
  if (!subtargetOf("", "")->isCPUStringValid(cpu))
    return false;
  return !Triple(sys::getProcessTriple()).isX86() || subtargetOf(cpu, "")->checkFeatures("+64bit");
}

Target scheduleTargetOf(StringRef cpu) {
  if (cpu == "native")
    return Target::host();
  auto subtarget = subtargetOf(cpu, "");
  return Target::with(
      [&](StringRef feature) { return subtarget->checkFeatures(("+" + feature).str()); });
}

Expected<Exported> exportFunction(Lowered lowered, size_t function, StringRef name, StringRef cpu,
                                  ArrayRef<std::string> supplied) {
  const Signature &signature = lowered.signatures[function];
  CInterface interface(signature, name.str());
  orc::JITTargetMachineBuilder target = targetFor(cpu);

  auto prepare = [&](Module &module) {
    for (GlobalVariable &global : module.globals())
      if (!global.isDeclaration() && !global.getName().starts_with("llvm."))
        global.setLinkage(GlobalValue::InternalLinkage);
    for (const std::string &symbol : supplied)
      if (Function *declared = module.getFunction(symbol))
        declared->addFnAttr(Attribute::NoBuiltin);
  };
  std::vector<std::string> externals;
  auto complete = [&](Module &module) -> Error {
    copy_if(supplied, std::back_inserter(externals),
            [&](StringRef symbol) { return module.getNamedValue(symbol); });
    addConstants(module, std::move(lowered.constants));
    if (Error error = addRuntime(module))
      return error;
    if (GlobalValue *namesake = module.getNamedValue(name)) {
      if (namesake->isDeclaration())
        return createStringError("the module has an external symbol called " + name);
      namesake->setName(abi::prefix + "namesake");
    }
    Function *entry = addCEntry(module, interface, signature, lowered.checks, featuresOf(target));
    // So that any number of exported objects link into one program.
    internalizeModule(module, [&](const GlobalValue &global) { return &global == entry; });
    return Error::success();
  };
  ObjectCode code;
  if (Error error =
          generateObject(*lowered.module, StringRef(signature.name), target, {prepare, complete})
              .moveInto(code))
    return error;
  Exported exported{code.file->getBuffer().str(), interface.header(target.getCPU(), externals)};
  writeFrameBytes(exported.object, code.frameBytes);
  return exported;
}

} // namespace keel::jit
