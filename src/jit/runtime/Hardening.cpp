#include "jit/runtime/Hardening.h"

#include "jit/runtime/Abi.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace keel::jit {
namespace {

/// LLVM compares each branch with all those before it. Past this many in a row, it is kept from
/// seeing what they test.
constexpr unsigned maxVisibleChecks = 128;

void hideCondition(CallInst &check) {
  IRBuilder<> builder(&check);
  Type *byte = builder.getInt8Ty();
  auto *identity = InlineAsm::get(FunctionType::get(byte, byte, false), "", "=r,0", false);
  CallInst *hidden = builder.CreateCall(identity, builder.CreateZExt(check.getArgOperand(0), byte));
  hidden->setDoesNotAccessMemory();
  hidden->setDoesNotThrow();
  check.setArgOperand(0, builder.CreateIsNotNull(hidden));
}

void expandCheck(CallInst &check) {
  IRBuilder<> builder(&check);
  Type *index = builder.getInt64Ty();
  FunctionCallee fail =
      check.getModule()->getOrInsertFunction(abi::fail, builder.getVoidTy(), index, index, index);
  cast<Function>(fail.getCallee())->setDoesNotReturn();
  cast<Function>(fail.getCallee())->addFnAttr(Attribute::Cold);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfElse(check.getArgOperand(0), &check, /*Unreachable=*/true));
  builder.CreateCall(fail, SmallVector<Value *>(drop_begin(check.args())));
  check.eraseFromParent();
}

void freeze(Instruction &instruction) {
  auto *frozen = new FreezeInst(&instruction, "", std::next(instruction.getIterator()));
  instruction.replaceUsesWithIf(frozen, [&](Use &use) { return use.getUser() != frozen; });
}

void clear(AllocaInst &slot) {
  std::optional<TypeSize> size = slot.getAllocationSize(slot.getDataLayout());
  if (!size || size->isScalable() || *size > maxAllocaBytes || !slot.isStaticAlloca())
    return;
  IRBuilder<> builder(slot.getNextNode());
  builder.CreateMemSet(&slot, builder.getInt8(0), *size, slot.getAlign());
}

/// A view or a cast can put a vector at any element, but MLIR would have it at a multiple of its
/// size.
template <typename Access>
void alignAsElements(Access &access) {
  Type *type = getLoadStoreType(&access);
  while (type->isArrayTy())
    type = type->getArrayElementType();
  if (type->isVectorTy() && !access.isAtomic())
    access.setAlignment(
        std::min(access.getAlign(), access.getDataLayout().getABITypeAlign(type->getScalarType())));
}

/// Translation folds as it goes, and so makes poison of an invalid conversion of a constant.
Constant *withZerosForPoison(Constant *constant) {
  Type *type = constant->getType();
  if (isa<UndefValue>(constant))
    return Constant::getNullValue(type);
  if (auto *array = dyn_cast<ConstantArray>(constant))
    return ConstantArray::get(array->getType(), map_to_vector(array->operands(), [](Use &element) {
                                return withZerosForPoison(cast<Constant>(element));
                              }));
  if (auto *pair = dyn_cast<ConstantStruct>(constant))
    return ConstantStruct::get(pair->getType(), map_to_vector(pair->operands(), [](Use &field) {
                                 return withZerosForPoison(cast<Constant>(field));
                               }));
  return Constant::replaceUndefsWith(constant, Constant::getNullValue(type->getScalarType()));
}

void hardenInstruction(Instruction &instruction) {
  for (Use &operand : instruction.operands())
    if (isa<UndefValue, ConstantAggregate>(operand))
      operand.set(withZerosForPoison(cast<Constant>(operand)));

  // MLIR marks address arithmetic as never negative, which strides can be.
  if (auto *address = dyn_cast<GetElementPtrInst>(&instruction))
    address->setNoWrapFlags(address->getNoWrapFlags().withoutNoUnsignedWrap());
  else if (isa<OverflowingBinaryOperator>(instruction))
    instruction.setHasNoUnsignedWrap(false);

  if (isa<FPMathOperator>(instruction)) {
    instruction.setHasNoNaNs(false);
    instruction.setHasNoInfs(false);
  }
  if (isa<FPToSIInst, FPToUIInst>(instruction) ||
      (instruction.isShift() &&
       canCreatePoison(cast<Operator>(&instruction), /*ConsiderFlagsAndMetadata=*/false)))
    freeze(instruction);

  // MLIR's translation does not say so of the empty assembly that hides a value.
  if (auto *call = dyn_cast<CallInst>(&instruction);
      call && call->isInlineAsm() && abi::isKernel(call->getFunction()->getName())) {
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(Attribute::WillReturn);
  }

  if (auto *slot = dyn_cast<AllocaInst>(&instruction))
    clear(*slot);
  else if (auto *load = dyn_cast<LoadInst>(&instruction))
    alignAsElements(*load);
  else if (auto *store = dyn_cast<StoreInst>(&instruction))
    alignAsElements(*store);
}

} // namespace

void harden(Module &module) {
  for (GlobalVariable &global : module.globals())
    if (global.hasInitializer() && isa<UndefValue>(global.getInitializer()))
      global.setInitializer(Constant::getNullValue(global.getValueType()));
  // LLVM takes what these return to hold undefined values.
  for (StringRef name : {"aligned_alloc", "malloc"}) {
    if (Function *allocator = module.getFunction(name);
        allocator && allocator->getReturnType()->isPointerTy()) {
      allocator->addFnAttr(Attribute::NoBuiltin);
      allocator->setReturnDoesNotAlias();
    }
  }

  Function *require = module.getFunction(abi::require);
  for (Function &function : module) {
    SmallVector<CallInst *> checks;
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (call && call->getCalledOperand() == require)
        checks.push_back(call);
      else
        hardenInstruction(instruction);
    }
    DenseMap<BasicBlock *, unsigned> counts;
    for (CallInst *check : checks)
      if (++counts[check->getParent()] > maxVisibleChecks)
        hideCondition(*check);
    // From the end, each split moves only what lies between two checks.
    for (CallInst *check : reverse(checks))
      expandCheck(*check);
  }
}

} // namespace keel::jit
