#include "define/DefinedDialect.h"

#include "mlir/IR/RegionKindInterface.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;

namespace keel::define {
namespace {

constexpr StringRef branchName = "cf.br";

bool leavesCallable(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>() && !op->getNumSuccessors() &&
         isa_and_present<CallableOpInterface>(op->getParentOp());
}

bool allows(Operation *op) {
  const OpModel *model = OpModel::of(op->getName());
  return !model || callCanInline(*model, op);
}

class Inliner final : public DialectInlinerInterface {
public:
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *call, Operation *callable, bool) const override {
    return allows(call) && allows(callable);
  }

  bool isLegalToInline(Region *destination, Region *source, bool, IRMapping &) const override {
    Operation *around = destination->getParentOp();
    return source->hasOneBlock() ||
           (!around->hasTrait<OpTrait::SingleBlock>() && mayHaveSSADominance(*destination));
  }

  bool isLegalToInline(Operation *op, Region *destination, bool, IRMapping &) const override {
    const OpModel *model = OpModel::of(op->getName());
    if (!model)
      return false;
    if (leavesCallable(op))
      return op->hasTrait<OpTrait::ReturnLike>() &&
             op->getOperandTypes() ==
                 TypeRange(cast<CallableOpInterface>(op->getParentOp()).getResultTypes()) &&
             (op->getParentRegion()->hasOneBlock() ||
              op->getContext()->isOperationRegistered(branchName));
    // Only the ops at the top of the body get a new parent.
    bool losesParent =
        !model->parents.empty() && isa_and_present<CallableOpInterface>(op->getParentOp()) &&
        !llvm::is_contained(model->parents, destination->getParentOp()->getName().getStringRef());
    return !losesParent && allows(op);
  }

  void handleTerminator(Operation *op, Block *after) const override {
    if (!op->hasTrait<OpTrait::ReturnLike>())
      return;
    OpBuilder(op).create(
        OperationState(op->getLoc(), branchName, op->getOperands(), {}, {}, after));
    op->erase();
  }

  void handleTerminator(Operation *op, ValueRange results) const override {
    for (auto [result, value] : llvm::zip(results, op->getOperands()))
      result.replaceAllUsesWith(value);
  }

  Operation *materializeCallConversion(OpBuilder &builder, Value input, Type type,
                                       Location location) const override {
    return DefinedDialect::of(getDialect())->materializeCast(builder, input, type, location);
  }
};

} // namespace

void addInliner(DefinedDialect &dialect) { dialect.addInterface<Inliner>(); }

} // namespace keel::define
