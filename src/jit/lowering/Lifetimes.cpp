#include "jit/lowering/Lifetimes.h"

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Such an op belongs to a pair that separateOperands() has made.
bool isPaired(Operation *op) {
  return op->hasAttr(bufferization::BufferizationDialect::kManualDeallocation) &&
         !originOf(op).ends_with("alloc");
}

void moveToEntry(Operation *op) {
  Operation *first = &op->getParentOfType<FunctionOpInterface>().front().front();
  if (op != first)
    op->moveBefore(first);
}

bool containsFree(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        bool passesBuffer = isa<CallOpInterface>(inner) &&
                            llvm::any_of(inner->getOperandTypes(), llvm::IsaPred<BaseMemRefType>);
        return passesBuffer || (isa<memref::DeallocOp>(inner) && !isPaired(inner))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Reads and writes the `allocated` field of descriptors, which only freeing uses.
class TicketChecker : public Checker {
public:
  TicketChecker(Operation *op, Checks &checks, const LLVMTypeConverter &types)
      : Checker(op, checks), types(types) {}

  /// Puts a ticket in place of the address that `alloc` will be freed by.
  void issueTicket(memref::AllocOp alloc) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(alloc->getUses()));
    setInsertionPointAfter(alloc);
    MemRefDescriptor descriptor(descriptorOf(alloc));
    Value address = descriptor.allocatedPtr(*this, getLoc());
    Value ticket = convert(ask(abi::issueTicket, toIndex(address)), getI64Type());
    descriptor.setAllocatedPtr(*this, getLoc(),
                               LLVM::IntToPtrOp::create(*this, address.getType(), ticket));
    Value ticketed =
        UnrealizedConversionCastOp::create(*this, alloc.getType(), Value(descriptor)).getResult(0);
    for (OpOperand *use : uses)
      use->set(ticketed);
  }

  void checkNotFreed(Value memref, function_ref<bool(Operation *)> mayFree) {
    // The answer stays the same throughout an op that frees nothing, such as most loops.
    Operation *outermost = op;
    while (!outermost->getParentOp()->isAncestor(memref.getParentRegion()->getParentOp()) &&
           !mayFree(outermost->getParentOp()))
      outermost = outermost->getParentOp();
    setInsertionPoint(outermost);
    Value allocated;
    if (isa<UnrankedMemRefType>(memref.getType())) {
      Value ranked = UnrankedMemRefDescriptor(descriptorOf(memref)).memRefDescPtr(*this, getLoc());
      allocated = LLVM::LoadOp::create(*this, ranked.getType(), ranked);
    } else {
      allocated = MemRefDescriptor(descriptorOf(memref)).allocatedPtr(*this, getLoc());
    }
    Value alive = compare(Predicate::eq, ask(abi::isFreed, toIndex(allocated)), 0);
    setInsertionPoint(op);
    require(alive, Check::Kind::Assertion, "a buffer is used after it was freed");
  }

private:
  Value descriptorOf(Value memref) {
    return UnrealizedConversionCastOp::create(*this, types.convertType(memref.getType()), memref)
        .getResult(0);
  }

  Value toIndex(Value pointer) {
    return convert(LLVM::PtrToIntOp::create(*this, getI64Type(), pointer), getIndexType());
  }

  const LLVMTypeConverter &types;
};

/// Whether the buffer is out of use by the time `alloca` runs again or its function returns.
bool isAloneOfItsKind(memref::AllocaOp alloca, const Aliases &aliases) {
  Operation *function = alloca->getParentOp();
  if (!isa<FunctionOpInterface>(function) || !alloca->getBlock()->isEntryBlock())
    return aliases.lastUse(alloca->getResult(0));
  return llvm::none_of(aliases.viewsOf(alloca.getResult()), [&](Value view) {
    return llvm::any_of(view.getUsers(), [&](Operation *user) {
      return isa<func::ReturnOp>(user) && user->getParentOp() == function;
    });
  });
}

/// Whether a block argument can hold an unranked memref, whose slot must then last for two turns.
bool carriesUnrankedMemRefs(LLVM::LLVMFuncOp function) {
  return llvm::any_of(llvm::drop_begin(function.getBody()), [](Block &block) {
    return llvm::any_of(block.getArgumentTypes(), [](Type type) {
      auto fields = dyn_cast<LLVM::LLVMStructType>(type);
      return fields && fields.getBody().size() == 2 &&
             isa<LLVM::LLVMPointerType>(fields.getBody().back());
    });
  });
}

} // namespace

void placeAllocas(ModuleOp module) {
  SmallVector<memref::AllocaOp> allocas = collect<memref::AllocaOp>(module);
  if (allocas.empty())
    return;
  Aliases aliases(module);
  auto fitsFrame = [&](memref::AllocaOp alloca) {
    MemRefType type = alloca.getType();
    return alloca->getNumOperands() == 0 && isAloneOfItsKind(alloca, aliases) &&
           type.getNumElements() <= maxAllocaBytes / bytesOf(type.getElementType()) &&
           alloca.getAlignment().value_or(0) <= maxAllocaBytes;
  };
  SmallVector<memref::AllocaOp> large;
  for (memref::AllocaOp alloca : allocas) {
    if (fitsFrame(alloca))
      moveToEntry(alloca);
    else
      large.push_back(alloca);
  }
  IRRewriter rewriter(module.getContext());
  for (memref::AllocaOp alloca : large) {
    rewriter.setInsertionPoint(alloca);
    rewriter.replaceOpWithNewOp<memref::AllocOp>(alloca, alloca.getType(), alloca.getDynamicSizes(),
                                                 alloca.getSymbolOperands(),
                                                 alloca.getAlignmentAttr());
  }
}

void relaxAlignments(ModuleOp module) {
  constexpr int64_t mostBytes = 256;
  if (!collect<memref::AssumeAlignmentOp>(module).empty())
    return;
  for (auto alloc : collect<memref::AllocOp>(module))
    if (MemRefType type = alloc.getType();
        !originOf(alloc).starts_with("memref.") && type.hasStaticShape() &&
        type.getNumElements() <= mostBytes / bytesOf(type.getElementType()))
      alloc.setAlignment(std::nullopt);
}

bool passesBuffersBack(ModuleOp module) {
  return llvm::any_of(collect<CallOpInterface>(module), [](CallOpInterface call) {
    return llvm::any_of(call->getResultTypes(), llvm::IsaPred<BaseMemRefType>);
  });
}

bool needsOwnershipAnalysis(ModuleOp module) {
  auto isView = [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref && !memref.getLayout().isIdentity();
  };
  SmallVector<Operation *> ops = collect(module);
  DenseSet<StringRef> callees;
  for (auto call : collect<func::CallOp>(module))
    callees.insert(call.getCallee());
  bool callsIndirectly = llvm::any_of(ops, llvm::IsaPred<func::CallIndirectOp, LLVM::CallOp>);
  // What runs once in a call has its buffers freed after their last use, or by the Call.
  auto mayRunAgain = [&](Operation *op) {
    auto function = dyn_cast<func::FuncOp>(op->getParentOp());
    return !function || !op->getBlock()->isEntryBlock() || callees.contains(function.getName()) ||
           callsIndirectly;
  };
  return llvm::any_of(ops,
                      [&](Operation *op) {
                        return isa<memref::AllocOp>(op) && !isPaired(op) && mayRunAgain(op);
                      }) &&
         llvm::none_of(ops, [&](Operation *op) {
           return (isa<memref::DeallocOp>(op) && !isPaired(op)) ||
                  (isa<func::ReturnOp>(op) && llvm::any_of(op->getOperandTypes(), isView));
         });
}

void manageBuffers(ModuleOp module, Checks &checks) {
  SmallVector<memref::AllocOp> allocs = collect<memref::AllocOp>(module), atRisk;
  SmallVector<std::pair<memref::AllocOp, Operation *>> forgotten;
  llvm::erase_if(allocs, isPaired);
  if (allocs.empty())
    return;
  Aliases aliases(module);
  for (memref::AllocOp alloc : allocs) {
    SmallVector<Operation *> frees;
    for (Value view : aliases.viewsOf(alloc.getResult()))
      for (Operation *user : view.getUsers())
        if (isa<memref::DeallocOp>(user) && !isPaired(user))
          frees.push_back(user);
    Operation *last = aliases.lastUse(alloc->getResult(0));
    if (frees.empty() && last)
      forgotten.emplace_back(alloc, last);
    else if (!frees.empty() && (frees.size() > 1 || frees.front() != last ||
                                last->getOperand(0) != alloc.getResult()))
      atRisk.push_back(alloc);
  }

  for (auto [alloc, last] : forgotten) {
    // An address that was taken as a number may be used up to the end of the block.
    bool isAddressed = llvm::any_of(aliases.viewsOf(alloc.getResult()), [](Value view) {
      return llvm::any_of(view.getUsers(),
                          llvm::IsaPred<memref::ExtractAlignedPointerAsIndexOp,
                                        UnrealizedConversionCastOp, CallOpInterface>);
    });
    OpBuilder builder(isAddressed ? alloc->getBlock()->getTerminator() : last->getNextNode());
    memref::DeallocOp::create(builder, alloc.getLoc(), alloc);
  }
  LLVMTypeConverter types(module.getContext());
  DenseMap<Operation *, bool> freeing;
  auto mayFree = [&](Operation *op) {
    auto [entry, isNew] = freeing.try_emplace(op);
    if (isNew)
      entry->second = containsFree(op);
    return entry->second;
  };
  auto roots = llvm::map_to_vector(atRisk, [](memref::AllocOp alloc) -> Value { return alloc; });
  for (Value view : aliases.viewsOf(roots))
    for (OpOperand *use : llvm::to_vector(llvm::make_pointer_range(view.getUses())))
      if (hasEffectOn<MemoryEffects::Read, MemoryEffects::Write, MemoryEffects::Free>(*use))
        TicketChecker(use->getOwner(), checks, types).checkNotFreed(view, mayFree);
  for (memref::AllocOp alloc : atRisk)
    TicketChecker(alloc, checks, types).issueTicket(alloc);
}

void hoistScratchSlots(ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (function.isExternal() || carriesUnrankedMemRefs(function))
      continue;
    for (auto slot : llvm::to_vector(function.getOps<LLVM::AllocaOp>())) {
      if (originOf(slot) == slot->getName().getStringRef() ||
          !matchPattern(slot.getArraySize(), m_Constant()))
        continue;
      moveToEntry(slot);
      Operation *count = OpBuilder(slot).clone(*slot.getArraySize().getDefiningOp());
      slot.getArraySizeMutable().assign(count->getResult(0));
    }
  }
}

} // namespace keel::jit
