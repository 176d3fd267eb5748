#include "translate/Blame.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Pass.h"

using llvm::StringRef;

namespace keel {
namespace {

/// The name of the first function with a body, from `start` on.
StringRef nextToCompile(llvm::Module &module, llvm::Module::iterator start) {
  auto next = std::find_if_not(start, module.end(), std::mem_fn(&llvm::Function::isDeclaration));
  return next == module.end() ? "" : next->getName();
}

/// LLVM asks this before each optional pass, among them instruction selection.
class Gate final : public llvm::OptPassGate {
public:
  Gate(llvm::Module &module, Blame blame) : module(module), blame(blame) {}

  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef, StringRef unit) const override {
    if (unit.consume_front("function (") && unit.consume_back(")"))
      blame(unit);
    else if (unit.starts_with("module ("))
      blame(nextToCompile(module, module.begin()));
    return true;
  }

private:
  llvm::Module &module;
  Blame blame;
};

/// Runs once a function has been written. The passes that write one may all be required ones.
class TurnToNext final : public llvm::FunctionPass {
public:
  explicit TurnToNext(Blame blame) : FunctionPass(id), blame(blame) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }
  bool runOnFunction(llvm::Function &function) override {
    blame(nextToCompile(*function.getParent(), std::next(function.getIterator())));
    return false;
  }

private:
  static inline char id = 0;
  Blame blame;
};

} // namespace

void runAndBlame(llvm::legacy::PassManager &passes, llvm::Module &module, Blame blame) {
  llvm::LLVMContext &context = module.getContext();
  llvm::OptPassGate &usual = context.getOptPassGate();
  Gate gate(module, blame);
  context.setOptPassGate(gate);
  passes.add(new TurnToNext(blame));
  passes.run(module);
  context.setOptPassGate(usual);
}

} // namespace keel
