#include "jit/runtime/Tasks.h"

#include "jit/runtime/Abi.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace keel::jit {
namespace {

/// The arguments of a kernel that come before its own: first, end and work.
constexpr unsigned numRangeArguments = 3;

/// A Task that runs `kernel` on the arguments that it finds in a struct of the type `state`.
Function *createTask(Function &kernel, StructType *state) {
  IRBuilder<> builder(kernel.getContext());
  Type *index = builder.getInt64Ty();
  auto *task = Function::Create(
      FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), index, index}, false),
      GlobalValue::InternalLinkage, kernel.getName() + ".task", kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", task));
  SmallVector<Value *> arguments = {task->getArg(1), task->getArg(2), builder.getInt64(0)};
  for (auto [field, type] : enumerate(state->elements()))
    arguments.push_back(
        builder.CreateLoad(type, builder.CreateStructGEP(state, task->getArg(0), field)));
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return task;
}

void share(Function &kernel) {
  auto calls = to_vector(kernel.users());
  auto *state = StructType::get(kernel.getContext(),
                                kernel.getFunctionType()->params().drop_front(numRangeArguments));
  Function *task = createTask(kernel, state);
  DenseMap<Function *, Value *> slots;
  for (User *user : calls) {
    auto *call = cast<CallInst>(user);
    IRBuilder<> builder(&call->getFunction()->front().front());
    Value *&slot = slots[call->getFunction()];
    if (!slot)
      slot = builder.CreateAlloca(state);
    builder.SetInsertPoint(call);
    for (auto [field, argument] : enumerate(drop_begin(call->args(), numRangeArguments)))
      builder.CreateStore(argument, builder.CreateStructGEP(state, slot, field));
    Type *pointer = builder.getPtrTy(), *index = builder.getInt64Ty();
    builder.CreateCall(kernel.getParent()->getOrInsertFunction(abi::parallel, builder.getVoidTy(),
                                                               pointer, pointer, index, index),
                       {task, slot, call->getArgOperand(1), call->getArgOperand(2)});
    call->eraseFromParent();
  }
}

} // namespace

void shareKernels(Module &module) {
  for (Function *function : to_vector(make_pointer_range(module)))
    if (function->getName().starts_with(abi::sharedKernel))
      share(*function);
}

} // namespace keel::jit
