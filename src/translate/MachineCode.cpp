// to_object and to_assembly.

#include "passes/Spelling.h"
#include "python/Bytes.h"
#include "translate/Bindings.h"
#include "translate/Blame.h"
#include "translate/LlvmIR.h"

#include "mlir/ExecutionEngine/OptUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

using namespace mlir;
using namespace nanobind::literals;
using llvm::CodeGenFileType;
using llvm::Triple;

namespace keel {
namespace {

using OptionalText = std::optional<std::string>;

struct Machine {
  Triple triple;
  const llvm::Target *target = nullptr;
  std::string cpu;
  llvm::SubtargetFeatures features;
};

/// Whether LLVM can write files of the triple's format for its architecture.
bool hasKnownFormat(const Triple &triple) {
  return triple.isOSBinFormatELF() || (!triple.isRISCV() && triple.isLittleEndian() &&
                                       (triple.isOSBinFormatMachO() || triple.isOSBinFormatCOFF()));
}

Triple chooseTriple(const OpRef &module, const OptionalText &given) {
  StringRef declared = declaredTriple(module.get());
  std::string name = given              ? *given
                     : declared.empty() ? llvm::sys::getProcessTriple()
                                        : declared.str();
  Triple triple(Triple::normalize(name));
  if (!triple.isX86_64() && !triple.isAArch64() && !triple.isRISCV() && !triple.isNVPTX())
    throwValueError("{0} is '{1}', which does not start with one of x86_64, aarch64, riscv32, "
                    "riscv64 and nvptx64",
                    given ? "triple" : "the module's llvm.target_triple", name);
  if (!hasKnownFormat(triple))
    throwValueError("LLVM has no object format for the triple '{0}'", name);
  return triple;
}

void checkCpu(const Machine &machine) {
  std::unique_ptr<llvm::MCSubtargetInfo> info(
      machine.target->createMCSubtargetInfo(machine.triple, "", ""));
  if (info->isCPUStringValid(machine.cpu))
    return;
  auto names = llvm::map_to_vector(info->getAllProcessorDescriptions(),
                                   [](const auto &each) { return StringRef(each.Key); });
  throwValueError("cpu is '{0}', which LLVM does not know for {1}. Did you mean '{2}'?",
                  machine.cpu, machine.triple.getArchName(), nearest(machine.cpu, names));
}

Machine chooseMachine(const Triple &triple, const OptionalText &cpu) {
  initializeTargetsOnce();
  std::string error;
  Machine machine{triple, llvm::TargetRegistry::lookupTarget(triple, error), cpu.value_or(""),
                  llvm::SubtargetFeatures()};
  if (!machine.target)
    throwValueError("triple is '{0}': {1}", triple.str(), error);
  if (cpu == "native") {
    if (triple.getArch() != Triple(llvm::sys::getProcessTriple()).getArch())
      throwValueError("cpu is 'native', but this machine is not {0}", triple.getArchName());
    machine.cpu = llvm::sys::getHostCPUName();
    for (const auto &[feature, isPresent] : llvm::sys::getHostCPUFeatures())
      machine.features.AddFeature(feature, isPresent);
  } else if (cpu) {
    checkCpu(machine);
  } else if (triple.isRISCV()) {
    // As clang does. The bare instruction set cannot be linked with a system's libraries.
    machine.features =
        llvm::SubtargetFeatures(triple.isOSUnknown() ? "+m,+a,+c" : "+m,+a,+f,+d,+c");
  } else if (triple.isX86_64()) {
    machine.cpu = "x86-64";
  }
  return machine;
}

void emit(llvm::Module &module, llvm::TargetMachine &machine, CodeGenFileType type,
          llvm::raw_pwrite_stream &stream, Blame blame) {
  if (llvm::Error error = makeOptimizingTransformer(/*optLevel=*/2, 0, &machine)(&module))
    return module.getContext().emitError(llvm::toString(std::move(error)));
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    return module.getContext().emitError("the target cannot write this kind of file");
  runAndBlame(passes, module, blame);
}

llvm::SmallString<0> generate(const OpRef &given, const OptionalText &triple,
                              const OptionalText &cpu, CodeGenFileType type) {
  Machine chosen = chooseMachine(chooseTriple(given, triple), cpu);
  if (chosen.triple.isNVPTX() && type == CodeGenFileType::ObjectFile)
    throwValueError("PTX has no object files; use to_assembly");
  OpRef module = chosen.triple.isNVPTX() ? innerModule(given, "gpu.module") : given;

  std::unique_ptr<llvm::TargetMachine> machine;
  // The translation already needs sizes and alignments.
  auto prepare = [&](Operation *copy) {
    llvm::TargetOptions options;
    options.UseInitArray = true;
    options.MCOptions.AsmVerbose = true;
    machine.reset(chosen.target->createTargetMachine(
        chosen.triple, chosen.cpu, chosen.features.getString(), options, llvm::Reloc::PIC_));
    Builder builder(copy);
    copy->setAttr("llvm.target_triple", builder.getStringAttr(chosen.triple.str()));
    copy->setAttr("llvm.data_layout",
                  builder.getStringAttr(machine->createDataLayout().getStringRepresentation()));
  };
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  withLlvmModule(module, "Unable to generate code", prepare,
                 [&](llvm::Module &translated, Blame blame) {
                   emit(translated, *machine, type, stream, blame);
                 });
  return code;
}

} // namespace

void bindMachineCode(nb::module_ &translate) {
  translate
      .def(
          "to_object",
          [](const OpOrModule &module, const OptionalText &triple, const OptionalText &cpu) {
            return toBytes(generate(module.op, triple, cpu, CodeGenFileType::ObjectFile));
          },
          "module"_a, nb::kw_only(), "triple"_a = nb::none(), "cpu"_a = nb::none(),
          "A module in the llvm dialect as an optimized, position-independent object file. The "
          "triple defaults to the module's, or else this machine's, and the cpu to a generic one.")
      .def(
          "to_assembly",
          [](const OpOrModule &module, const OptionalText &triple, const OptionalText &cpu) {
            return Text{
                std::string(generate(module.op, triple, cpu, CodeGenFileType::AssemblyFile))};
          },
          "module"_a, nb::kw_only(), "triple"_a = nb::none(), "cpu"_a = nb::none(),
          "The same code as `to_object`, as text. For an nvptx64 triple it is PTX.");
}

} // namespace keel
