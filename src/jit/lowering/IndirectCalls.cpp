#include "jit/lowering/IndirectCalls.h"

#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// By their type. A function's number is its place in the list.
using Callees = DenseMap<Type, SetVector<StringAttr>>;

Callees findCallees(ModuleOp module) {
  Callees callees;
  for (auto constant : collect<func::ConstantOp>(module))
    if (constant.getType()
            .walk([](TensorType) { return WalkResult::interrupt(); })
            .wasInterrupted())
      callees[constant.getType()].insert(constant.getValueAttr().getAttr());
  // Code outside the module needs real addresses.
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isExternal())
      for (Type type :
           llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
        type.walk([&](Type part) { callees.erase(part); });
  return callees;
}

void dispatch(func::CallIndirectOp call, ArrayRef<StringAttr> callees) {
  ImplicitLocOpBuilder builder(call.getLoc(), call);
  auto numbers = llvm::to_vector(llvm::seq<int64_t>(1, callees.size()));
  auto choice = scf::IndexSwitchOp::create(builder, call.getResultTypes(), call->getOperand(0),
                                           numbers, numbers.size());
  // The default region comes first.
  for (auto [region, callee] : llvm::zip_equal(choice->getRegions(), callees)) {
    builder.createBlock(&region);
    auto direct =
        func::CallOp::create(builder, callee, call.getResultTypes(), call.getCalleeOperands());
    scf::YieldOp::create(builder, direct.getResults());
  }
  call->replaceAllUsesWith(choice);
  call.erase();
}

} // namespace

void resolveIndirectCalls(ModuleOp module) {
  Callees callees = findCallees(module);
  if (callees.empty())
    return;
  Builder builder(module);
  for (auto call : collect<func::CallIndirectOp>(module))
    if (auto found = callees.find(call.getCallee().getType()); found != callees.end())
      dispatch(call, found->second.getArrayRef());
  for (auto constant : collect<func::ConstantOp>(module)) {
    auto found = callees.find(constant.getType());
    if (found == callees.end())
      continue;
    ImplicitLocOpBuilder before(constant.getLoc(), constant);
    int64_t number =
        llvm::find(found->second, constant.getValueAttr().getAttr()) - found->second.begin();
    constant->replaceAllUsesWith(arith::ConstantIndexOp::create(before, number));
    constant.erase();
  }

  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FunctionType type) -> Type {
    return callees.contains(type) ? Type(builder.getIndexType()) : type;
  });
  auto replaced = [&](TypeRange types) {
    return llvm::map_to_vector(types, [&](Type type) { return replacer.replace(type); });
  };
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/false, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  for (auto function : module.getOps<func::FuncOp>())
    function.setType(builder.getFunctionType(replaced(function.getArgumentTypes()),
                                             replaced(function.getResultTypes())));
}

} // namespace keel::jit
