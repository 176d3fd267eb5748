#include "translate/LlvmModule.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace keel {

void initializeTargetsOnce() {
#define KEEL_INITIALIZE(Name)                                                                      \
  LLVMInitialize##Name##TargetInfo();                                                              \
  LLVMInitialize##Name##Target();                                                                  \
  LLVMInitialize##Name##TargetMC();                                                                \
  LLVMInitialize##Name##AsmPrinter()

  static std::once_flag once;
  std::call_once(once, [] {
    KEEL_INITIALIZE(X86);
    KEEL_INITIALIZE(AArch64);
    KEEL_INITIALIZE(RISCV);
    KEEL_INITIALIZE(NVPTX);
    // For inline assembly.
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeRISCVAsmParser();
  });
#undef KEEL_INITIALIZE
}

llvm::StringRef declaredTriple(mlir::Operation *module) {
  auto name = module->getAttrOfType<mlir::StringAttr>("llvm.target_triple");
  return name ? name.getValue() : "";
}

void noteIfError(const llvm::DiagnosticInfo &diagnostic, std::string &errors) {
  if (diagnostic.getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(errors);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic.print(printer);
  if (!errors.ends_with('\n'))
    errors += '\n';
}

std::unique_ptr<llvm::Module> translateAndVerify(mlir::Operation *module,
                                                 llvm::LLVMContext &context, std::string &errors,
                                                 Blame blame) {
  // MLIR's own verification would write to stderr.
  auto translated = mlir::translateModuleToLLVMIR(module, context, "LLVMDialectModule",
                                                  /*disableVerification=*/true);
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (!translated || !llvm::verifyModule(*translated, &stream))
    return translated;
  auto broken = llvm::find_if(*translated, [](const llvm::Function &function) {
    return !function.isDeclaration() && llvm::verifyFunction(function);
  });
  if (blame && broken != translated->end())
    blame(broken->getName());
  errors += faults;
  return nullptr;
}

} // namespace keel
