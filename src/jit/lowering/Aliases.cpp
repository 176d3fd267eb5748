#include "jit/lowering/Aliases.h"

#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace keel::jit {
namespace {

bool isMemRef(Value value) { return isa<BaseMemRefType>(value.getType()); }

template <typename Edges>
SetVector<Value> closure(ArrayRef<Value> starts, const Edges &edges) {
  SetVector<Value> reached(starts.begin(), starts.end());
  for (size_t i = 0; i < reached.size(); ++i)
    if (auto next = edges.find(reached[i]); next != edges.end())
      reached.insert_range(next->second);
  return reached;
}

/// Whether `op` lets a buffer be used in ways that cannot be followed.
bool losesTrack(Operation *op) {
  return isa<memref::ExtractAlignedPointerAsIndexOp, UnrealizedConversionCastOp>(op) ||
         op->getName().getStringRef() == "bufferization.to_tensor" ||
         !(isa<MemoryEffectOpInterface, func::CallOp, func::CallIndirectOp, BranchOpInterface>(
               op) ||
           op->hasTrait<OpTrait::HasRecursiveMemoryEffects>());
}

} // namespace

Aliases::Aliases(ModuleOp module) : withinFunctions(module) {
  for (const auto &[source, made] : withinFunctions)
    for (Value view : made)
      connect(source, view);

  SymbolTable symbols(module);
  SetVector<func::FuncOp> addressed;
  for (auto constant : collect<func::ConstantOp>(module))
    addressed.insert(symbols.lookup<func::FuncOp>(constant.getValue()));
  auto connectCall = [&](CallOpInterface call, func::FuncOp callee) {
    if (callee.isExternal()) {
      externalCalls.insert(call);
      return foreign.insert_range(call->getResults());
    }
    connect(call.getArgOperands(), callee.getArguments());
    for (auto exit : callee.getOps<func::ReturnOp>())
      connect(exit.getOperands(), call->getResults());
  };

  DenseMap<Attribute, Value> globals;
  for (Operation *op : collect(module)) {
    if (auto function = dyn_cast<func::FuncOp>(op)) {
      if (!function.isExternal() && !function.isPrivate())
        foreign.insert_range(function.getArguments());
    } else if (auto call = dyn_cast<func::CallOp>(op)) {
      connectCall(call, symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr()));
    } else if (auto indirect = dyn_cast<func::CallIndirectOp>(op)) {
      for (func::FuncOp callee : addressed)
        if (callee.getFunctionType() == indirect.getCallee().getType())
          connectCall(indirect, callee);
    } else if (auto global = dyn_cast<memref::GetGlobalOp>(op)) {
      Value first = globals.try_emplace(global.getNameAttr(), global).first->second;
      connect(first, global.getResult());
      if (auto symbol = symbols.lookup<memref::GlobalOp>(global.getName());
          symbol.isExternal() && !symbol.getConstant())
        foreign.insert(global);
    } else if (op->getNumRegions() == 0 && !isa<memref::AllocOp, memref::AllocaOp>(op) &&
               llvm::none_of(op->getOperands(), isMemRef)) {
      foreign.insert_range(llvm::make_filter_range(op->getResults(), isMemRef));
    }
  }
}

void Aliases::connect(ValueRange from, ValueRange to) {
  for (auto [source, view] : llvm::zip(from, to)) {
    if (isMemRef(source) && isMemRef(view)) {
      views[source].push_back(view);
      sources[view].push_back(source);
    }
  }
}

SetVector<Value> Aliases::viewsOf(ArrayRef<Value> roots) const { return closure(roots, views); }

SetVector<Value> Aliases::sourcesOf(ArrayRef<Value> made) const { return closure(made, sources); }

bool Aliases::mayOverlap(Value first, Value second) const {
  SetVector<Value> ofFirst = sourcesOf(first), ofSecond = sourcesOf(second);
  auto isForeign = [&](Value source) { return foreign.contains(source); };
  return llvm::any_of(ofFirst, [&](Value source) { return ofSecond.contains(source); }) ||
         (llvm::any_of(ofFirst, isForeign) && llvm::any_of(ofSecond, isForeign));
}

bool Aliases::mayBeWritten(Value root) const {
  return llvm::any_of(viewsOf(root), [&](Value view) {
    return llvm::any_of(view.getUses(), [&](OpOperand &use) {
      return hasEffectOn<MemoryEffects::Write, MemoryEffects::Free>(use) ||
             losesTrack(use.getOwner()) || externalCalls.contains(use.getOwner());
    });
  });
}

Operation *Aliases::lastUse(OpResult root) const {
  Operation *last = root.getOwner();
  for (Value view : withinFunctions.resolve(root)) {
    for (Operation *user : view.getUsers()) {
      user = last->getBlock()->findAncestorOpInBlock(*user);
      if (!user || user->hasTrait<OpTrait::IsTerminator>())
        return nullptr;
      if (last->isBeforeInBlock(user))
        last = user;
    }
  }
  return last;
}

} // namespace keel::jit
