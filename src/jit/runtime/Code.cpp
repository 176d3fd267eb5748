#include "jit/runtime/Code.h"

#include "jit/runtime/Call.h"
#include "jit/runtime/Hardening.h"
#include "jit/runtime/Safepoints.h"
#include "jit/runtime/Tasks.h"
#include "jit/runtime/Unrolling.h"

#include "llvm/IR/Module.h"

namespace keel::jit {
namespace {

std::string symbolOf(llvm::StringRef name) { return (symbolPrefix + name).str(); }

/// Exports only the packed entry points, so that LLVM compiles each body once.
void hideAllBut(llvm::Module &module, llvm::ArrayRef<llvm::StringRef> names) {
  llvm::StringSet<> entries;
  for (llvm::StringRef name : names)
    entries.insert("_mlir_" + symbolOf(name));
  for (llvm::Function &function : module)
    if (!function.isDeclaration() && !entries.contains(function.getName()))
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
}

} // namespace

llvm::Expected<Code> generateCode(mlir::ModuleOp module, llvm::ArrayRef<llvm::StringRef> names,
                                  std::vector<Check> checks,
                                  std::vector<ExternalConstant> constants) {
  auto prepare = [&](llvm::Module &translated) {
    hideAllBut(translated, names);
    harden(translated);
    shareKernels(translated);
  };
  auto finish = [](llvm::Module &optimized) {
    unrollCheckedLoops(optimized);
    insertSafepoints(optimized);
  };
  Engine::Options options;
  options.beforeOptimizing = prepare;
  options.afterOptimizing = finish;
  options.keepSubnormals = true;
  Code code;
  code.checks = std::move(checks);
  code.constants = std::move(constants);
  if (llvm::Error error = Engine::create(module, options).moveInto(code.engine))
    return error;
  if (llvm::Error error = Call::defineRuntime(*code.engine))
    return error;
  for (const ExternalConstant &constant : code.constants)
    if (llvm::Error error = code.engine->define(
            constant.symbol, const_cast<char *>(constant.bytes->getBufferStart())))
      return error;
  for (llvm::StringRef name : names) {
    PackedFunction &entry = code.entries.emplace_back();
    if (llvm::Error error = code.engine->lookup(symbolOf(name)).moveInto(entry))
      return error;
    if (!entry)
      return llvm::createStringError("no code was made for @" + name);
  }
  return code;
}

} // namespace keel::jit
