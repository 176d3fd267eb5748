#include "jit/runtime/Codegen.h"

#include "context/Boundary.h"
#include "jit/runtime/Abi.h"
#include "jit/runtime/Engine.h"
#include "jit/runtime/Hardening.h"
#include "jit/runtime/Optimization.h"
#include "jit/runtime/Safepoints.h"
#include "jit/runtime/Tasks.h"
#include "jit/runtime/Unrolling.h"
#include "translate/LlvmModule.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace keel::jit {

using llvm::Error; // Not keel::Error.

namespace {

Error cannotCompile(StringRef reason) {
  return createStringError("LLVM cannot compile the module: " + reason.trim());
}

/// What LLVM says while it works.
struct Report {
  std::string errors;
  uint64_t frameBytes = 0;

  static void receive(const DiagnosticInfo *diagnostic, void *report) {
    Report &self = *static_cast<Report *>(report);
    if (auto *frame = dyn_cast<DiagnosticInfoStackSize>(diagnostic))
      self.frameBytes = std::max(self.frameBytes, frame->getStackSize());
    noteIfError(*diagnostic, self.errors);
  }
};

void addEntry(Function &function, StringRef symbol) {
  IRBuilder<> builder(function.getContext());
  Type *pointer = builder.getPtrTy();
  auto *entry = Function::Create(FunctionType::get(builder.getVoidTy(), pointer, false),
                                 GlobalValue::ExternalLinkage, symbol, function.getParent());
  builder.SetInsertPoint(BasicBlock::Create(function.getContext(), "", entry));
  auto slot = [&](unsigned index) {
    return builder.CreateLoad(pointer,
                              builder.CreateConstGEP1_64(pointer, entry->getArg(0), index));
  };
  SmallVector<Value *> arguments;
  for (Argument &argument : function.args())
    arguments.push_back(builder.CreateLoad(argument.getType(), slot(argument.getArgNo())));
  Value *result = builder.CreateCall(&function, arguments);
  if (!result->getType()->isVoidTy())
    builder.CreateStore(result, slot(function.arg_size()));
  builder.CreateRetVoid();
}

/// Exports only the entries, so that LLVM compiles each body once.
Error addEntries(Module &module, ArrayRef<StringRef> names) {
  for (Function &function : module)
    if (!function.isDeclaration())
      function.setLinkage(GlobalValue::InternalLinkage);
  for (StringRef name : names) {
    Function *function = module.getFunction((symbolPrefix + name).str());
    if (!function || function->isDeclaration())
      return createStringError("no code was made for @" + name);
    addEntry(*function, entrySymbol(name));
  }
  return Error::success();
}

void prepareForMachine(Module &module, TargetMachine &machine) {
  harden(module);
  shareKernels(module);
  optimize(module, machine);
  unrollCheckedLoops(module);
  insertSafepoints(module);
  // The code generator tells the size of a frame only as a warning.
  for (Function &function : module)
    function.addFnAttr("warn-stack-size", "0");
}

Error generate(mlir::ModuleOp source, ArrayRef<StringRef> names, TargetMachine &machine,
               CodegenSteps steps, ObjectCode &object) {
  Report report;
  LLVMContext context;
  context.setDiagnosticHandlerCallBack(Report::receive, &report);
  std::unique_ptr<Module> module = translateAndVerify(source, context, report.errors);
  if (!module)
    return report.errors.empty() ? createStringError("could not convert to LLVM IR")
                                 : cannotCompile(report.errors);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());

  if (Error error = addEntries(*module, names))
    return error;
  steps.beforeOptimizing(*module);
  prepareForMachine(*module, machine);
  if (steps.beforeEmitting)
    if (Error error = steps.beforeEmitting(*module))
      return error;
  if (Error error = orc::SimpleCompiler(machine)(*module).moveInto(object.file))
    return error;
  object.frameBytes = report.frameBytes;
  return report.errors.empty() ? Error::success() : cannotCompile(report.errors);
}

} // namespace

std::string entrySymbol(StringRef name) { return ("_mlir_" + symbolPrefix + name).str(); }

Expected<ObjectCode> generateObject(mlir::ModuleOp module, ArrayRef<StringRef> names,
                                    orc::JITTargetMachineBuilder target, CodegenSteps steps) {
  if (Error error = checkTarget(module))
    return error;
  initializeTargetsOnce();
  // These round to bf16, and flush subnormals to zero.
  if (target.getTargetTriple().isX86())
    target.addFeatures({"-avx512bf16", "-avxneconvert"});
  target.setCodeGenOptLevel(CodeGenOptLevel::Default);
  auto machine = target.createTargetMachine();
  if (!machine)
    return machine.takeError();
  ObjectCode object;
  if (Error error =
          catchFatalErrors([&] { return generate(module, names, **machine, steps, object); }))
    return error;
  return object;
}

Error catchFatalErrors(function_ref<Error()> body) {
  std::optional<Error> result;
  Boundary call;
  if (call.run([&] { result.emplace(body()); }))
    return std::move(*result);
  if (!call.crash() || StringRef(*call.crash()).starts_with("Unable to allocate"))
    throwOutOfMemory();
  return cannotCompile(*call.crash());
}

} // namespace keel::jit
