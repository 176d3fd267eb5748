#include "jit/runtime/CodeGeneration.h"

#include "jit/runtime/Call.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

namespace keel::jit {
namespace {

std::string symbolOf(const Signature &signature) { return symbolPrefix.str() + signature.name; }

/// MLIR marks address arithmetic as never negative, which NumPy's strides can be.
void allowNegativeStrides(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
      address->setNoWrapFlags(address->getNoWrapFlags().withoutNoUnsignedWrap());
    else if (llvm::isa<llvm::OverflowingBinaryOperator>(instruction))
      instruction.setHasNoUnsignedWrap(false);
  }
}

/// Exports only the packed entry points, so that LLVM compiles each body once.
void prepare(llvm::Module &module, llvm::ArrayRef<Signature> signatures) {
  llvm::StringSet<> entries;
  bool strided = false;
  for (const Signature &signature : signatures) {
    entries.insert("_mlir_" + symbolOf(signature));
    for (const Parameter &parameter : signature.parameters)
      strided |= !parameter.contiguous;
  }
  for (llvm::Function &function : module) {
    if (function.getName() == failureSymbol) {
      function.setDoesNotReturn();
      function.addFnAttr(llvm::Attribute::Cold);
    } else if (!function.isDeclaration() && !entries.contains(function.getName())) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    // A large frame must not reach past the guard page of the stack.
    function.addFnAttr("probe-stack", "inline-asm");
    if (strided)
      allowNegativeStrides(function);
  }
}

/// Whether the module recurses, or has a frame that is large or grows.
bool mayOverflowStack(llvm::Module &module) {
  constexpr uint64_t largeFrame = 256 << 10;
  uint64_t bytes = 0;
  for (llvm::Function &function : module) {
    if (function.hasAddressTaken())
      return true;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      auto *alloca = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (!alloca)
        continue;
      std::optional<llvm::TypeSize> size = alloca->getAllocationSize(module.getDataLayout());
      if (!size || !alloca->isStaticAlloca())
        return true;
      bytes += size->getKnownMinValue();
    }
  }
  if (bytes > largeFrame)
    return true;
  llvm::CallGraph calls(module);
  for (auto component = llvm::scc_begin(&calls); !component.isAtEnd(); ++component)
    if (component.hasCycle())
      return true;
  return false;
}

} // namespace

llvm::Expected<std::vector<Function>> generateCode(Lowered &lowered) {
  auto code = std::make_shared<Code>();
  code->checks = std::move(lowered.checks);
  auto prepareModule = [&](llvm::Module &module) {
    prepare(module, lowered.signatures);
    code->mayOverflowStack = mayOverflowStack(module);
  };
  Engine::Options options;
  options.prepare = prepareModule;
  if (llvm::Error error = Engine::create(*lowered.module, options).moveInto(code->engine))
    return error;
  if (llvm::Error error = Call::defineRuntime(*code->engine))
    return error;

  std::vector<Function> functions;
  for (Signature &signature : lowered.signatures) {
    llvm::Expected<PackedFunction> entry = code->engine->lookup(symbolOf(signature));
    if (!entry)
      return entry.takeError();
    if (!*entry)
      return llvm::createStringError("the linkage of @" + signature.name + " hides it");
    functions.emplace_back(code, std::move(signature), *entry);
  }
  return functions;
}

} // namespace keel::jit
