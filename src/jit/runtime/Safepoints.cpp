// Work is counted in instructions, roughly. A function keeps its fuel in a register, burns some on
// each turn of a long loop, and polls when none is left. Calls are counted in the Limits, which an
// extra argument leads to.

#include "jit/runtime/Safepoints.h"

#include "jit/runtime/Abi.h"
#include "jit/runtime/LoopAnalyses.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace keel::jit {
namespace {

constexpr int64_t fullTank = 1 << 18;
/// A loop that does no more than this in all is paid for by the loop around it.
constexpr int64_t shortLoop = 1 << 16;
/// One that does no more than this pays before it starts: a call inside it, however rare, would
/// take its constants out of the vector registers.
constexpr int64_t prepaidLoop = 1 << 24;
constexpr int64_t entriesPerPoll = 64;

int64_t costOf(const Instruction &instruction) {
  constexpr int64_t mathFunction = 32;
  auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || call->doesNotReturn() || (call->isInlineAsm() && call->doesNotAccessMemory()))
    return 1;
  if (isa<IntrinsicInst>(call) && !isa<MemIntrinsic>(call))
    return 4;
  // There is no telling how much lies behind a pointer.
  auto isPointer = [](const Use &argument) { return argument->getType()->isPointerTy(); };
  return any_of(call->args(), isPointer) ? shortLoop : mathFunction;
}

/// Before which instructions a function burns fuel, and how much.
using Tolls = MapVector<Instruction *, int64_t>;

Instruction *startOf(BasicBlock *block) { return &*block->getFirstInsertionPt(); }

/// Returns the cost of all of `loop` if it needs no toll of its own.
int64_t placeTolls(Loop &loop, LoopInfo &loops, ScalarEvolution &evolution, Tolls &tolls) {
  int64_t turn = 0;
  for (Loop *inner : loop)
    turn += placeTolls(*inner, loops, evolution, tolls);
  for (BasicBlock *block : loop.blocks())
    if (loops.getLoopFor(block) == &loop)
      for (Instruction &instruction : *block)
        turn += costOf(instruction);
  int64_t turns = evolution.getSmallConstantMaxTripCount(&loop);
  if (turns != 0 && turn <= shortLoop / turns)
    return turn * turns;
  BasicBlock *before = loop.getLoopPredecessor();
  if (before && turns != 0 && turn <= prepaidLoop / turns)
    tolls[before->getTerminator()] += turn * turns;
  else
    tolls[startOf(loop.getHeader())] += std::min(turn, fullTank);
  return 0;
}

Tolls placeTolls(Function &function) {
  LoopAnalyses known(function);
  Tolls tolls;
  for (Loop *loop : known.loops)
    placeTolls(*loop, known.loops, known.evolution, tolls);

  // A cycle with several entries is no Loop.
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  for (auto [from, to] : backEdges)
    if (!known.dominators.dominates(to, from))
      tolls.try_emplace(startOf(const_cast<BasicBlock *>(to)), shortLoop);
  return tolls;
}

bool canTakeLimits(Function &function) {
  auto isPlainCall = [&](Use &use) {
    auto *call = dyn_cast<CallInst>(use.getUser());
    return call && call->isCallee(&use) && !call->isMustTailCall() &&
           call->getFunctionType() == function.getFunctionType();
  };
  return function.hasLocalLinkage() && !function.isVarArg() &&
         all_of(function.uses(), isPlainCall) &&
         none_of(function, [](BasicBlock &block) { return block.getTerminatingMustTailCall(); });
}

class Safepoints {
public:
  explicit Safepoints(Module &module) : module(module), builder(module.getContext()) {}

  void run() {
    SmallVector<Function *> functions;
    for (Function &function : module)
      if (!function.isDeclaration())
        functions.push_back(&function);
    SmallVector<std::pair<Function *, Function *>> replaced;
    for (Function *&function : functions) {
      bool isCalled = !function->use_empty();
      if (isCalled && canTakeLimits(*function))
        function = replaced.emplace_back(function, withLimits(*function)).second;
      instrument(*function, isCalled);
    }
    for (auto [old, replacement] : replaced)
      redirectCalls(*old, *replacement);
  }

private:
  Function *withLimits(Function &old) {
    SmallVector<Type *> parameters(old.getFunctionType()->params());
    parameters.push_back(builder.getPtrTy());
    auto *function = Function::Create(FunctionType::get(old.getReturnType(), parameters, false),
                                      old.getLinkage(), "", module);
    function->copyAttributesFrom(&old);
    function->copyMetadata(&old, 0);
    function->takeName(&old);
    function->splice(function->begin(), &old);
    for (auto [from, to] : zip(old.args(), function->args()))
      from.replaceAllUsesWith(&to);
    limits[function] = function->getArg(old.arg_size());
    return function;
  }

  void redirectCalls(Function &old, Function &replacement) {
    for (User *user : make_early_inc_range(old.users())) {
      auto *call = cast<CallInst>(user);
      SmallVector<Value *> arguments(call->args());
      arguments.push_back(limitsIn(*call->getFunction()));
      builder.SetInsertPoint(call);
      CallInst *redirected = builder.CreateCall(&replacement, arguments);
      redirected->setCallingConv(call->getCallingConv());
      redirected->setAttributes(call->getAttributes().removeFnAttributes(module.getContext()));
      call->replaceAllUsesWith(redirected);
      call->eraseFromParent();
    }
    old.eraseFromParent();
  }

  void instrument(Function &function, bool isCalled) {
    function.setMemoryEffects(MemoryEffects::unknown());
    function.removeFnAttr(Attribute::WillReturn);
    Tolls tolls = placeTolls(function);
    SmallVector<AllocaInst *> growing;
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *slot = dyn_cast<AllocaInst>(&instruction);
      if (slot && slot->isStaticAlloca())
        slot->moveBefore(function.front().begin()); // It stays static when the block is split.
      else if (slot)
        growing.push_back(slot);
    }
    for (AllocaInst *slot : growing)
      checkGrowth(*slot);
    if (!tolls.empty())
      collect(function, tolls);
    if (isCalled)
      checkEntry(function);
  }

  void collect(Function &function, const Tolls &tolls) {
    builder.SetInsertPoint(function.front().begin());
    AllocaInst *fuel = builder.CreateAlloca(builder.getInt64Ty());
    builder.CreateStore(builder.getInt64(fullTank), fuel);
    for (auto [place, toll] : tolls) {
      builder.SetInsertPoint(place);
      Value *left =
          builder.CreateSub(builder.CreateLoad(builder.getInt64Ty(), fuel), builder.getInt64(toll));
      builder.CreateStore(left, fuel);
      callIf(builder.CreateIsNeg(left), abi::poll);
      builder.CreateStore(builder.getInt64(fullTank), fuel);
    }
    DominatorTree dominators(function);
    PromoteMemToReg(fuel, dominators);
  }

  void checkEntry(Function &function) {
    Value *state = limitsIn(function);
    auto *fetch = dyn_cast<Instruction>(state);
    Instruction *start =
        fetch ? fetch->getNextNode() : &*function.front().getFirstNonPHIOrDbgOrAlloca();
    builder.SetInsertPoint(start);
    callIf(builder.CreateICmpSLT(stackLeft(state), builder.getInt64(0)), abi::overflow);

    builder.SetInsertPoint(start);
    Value *counter = builder.CreatePtrAdd(state, builder.getInt64(offsetof(Limits, entries)));
    Value *entries =
        builder.CreateAdd(builder.CreateLoad(builder.getInt64Ty(), counter), builder.getInt64(1));
    builder.CreateStore(entries, counter);
    callIf(builder.CreateIsNull(builder.CreateAnd(entries, entriesPerPoll - 1)), abi::poll);
  }

  void checkGrowth(AllocaInst &slot) {
    Value *state = limitsIn(*slot.getFunction());
    builder.SetInsertPoint(&slot);
    uint64_t bytes = slot.getDataLayout().getTypeAllocSize(slot.getAllocatedType());
    Value *fitting =
        builder.CreateSDiv(stackLeft(state), builder.getInt64(std::max<uint64_t>(bytes, 1)));
    Value *count = builder.CreateZExtOrTrunc(slot.getArraySize(), builder.getInt64Ty());
    callIf(builder.CreateOr(builder.CreateIsNeg(fitting), builder.CreateICmpUGE(count, fitting)),
           abi::overflow);
  }

  Value *stackLeft(Value *state) {
    static_assert(offsetof(Limits, stackEnd) == 0);
    Value *here = builder.CreatePtrToInt(builder.CreateStackSave(), builder.getInt64Ty());
    return builder.CreateSub(here, builder.CreateLoad(builder.getInt64Ty(), state));
  }

  Value *limitsIn(Function &function) {
    Value *&state = limits[&function];
    if (!state) {
      builder.SetInsertPoint(function.front().getFirstNonPHIOrDbgOrAlloca());
      state = builder.CreateCall(module.getOrInsertFunction(abi::limits, builder.getPtrTy()));
    }
    return state;
  }

  /// Leaves the builder after the call.
  void callIf(Value *unlikely, StringRef name) {
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        unlikely, builder.GetInsertPoint(), /*Unreachable=*/name == abi::overflow,
        MDBuilder(module.getContext()).createUnlikelyBranchWeights()));
    builder.CreateCall(module.getOrInsertFunction(name, builder.getVoidTy()));
  }

  Module &module;
  IRBuilder<> builder;
  DenseMap<Function *, Value *> limits;
};

} // namespace

void insertSafepoints(Module &module) { Safepoints(module).run(); }

} // namespace keel::jit
