#include "passes/RewriteLog.h"

#include "context/Boundary.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace keel {
namespace {

bool isLastInBlock(Operation *op) { return !op->getNextNode(); }

bool lacksTerminator(Operation *op) {
  if (!op->getNumRegions() || op->mightHaveTrait<OpTrait::NoTerminator>())
    return false;
  return llvm::any_of(op->getRegions(), [](Region &region) {
    return llvm::any_of(region, [](Block &block) { return !block.mightHaveTerminator(); });
  });
}

/// The part of dominance that keeps a use from dangling when its definition is erased.
bool seesOperands(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (!value)
      continue;
    Operation *definer = value.getDefiningOp();
    Region *home = value.getParentRegion();
    bool circular = definer && definer->isAncestor(op) &&
                    (definer != op || !op->getParentOp()->mightHaveTrait<OpTrait::NoTerminator>());
    if (circular || !home || !home->isAncestor(op->getParentRegion())) {
      op->emitOpError("operand #") << operand.getOperandNumber() << " does not dominate this use";
      return false;
    }
  }
  return true;
}

bool verifyAlone(Operation *op) { return succeeded(verify(op, /*verifyRecursively=*/false)); }

bool verifyEdited(Operation *op, RewriteLog::Kind kind) {
  // Only a recursive verification looks at blocks.
  if (lacksTerminator(op) && failed(verify(op)))
    return false;
  if (kind == RewriteLog::Kind::Affected)
    return true;
  if (!seesOperands(op) || !verifyAlone(op))
    return false;
  if (kind == RewriteLog::Kind::Moved && !llvm::all_of(op->getUsers(), seesOperands))
    return false;
  // What leaves a region is checked by the op around it.
  bool leavesRegion = op->hasTrait<OpTrait::IsTerminator>() && !op->getNumSuccessors();
  return !leavesRegion || verifyAlone(op->getParentOp());
}

} // namespace

void RewriteLog::clear() {
  order.clear();
  kinds.clear();
  erased = 0;
}

void RewriteLog::note(Operation *op, Kind kind) {
  auto [entry, isNew] = kinds.try_emplace(op, kind);
  if (isNew)
    order.push_back(op);
  entry->second = std::max(entry->second, kind);
  if (kind >= Kind::Moved && isLastInBlock(op))
    note(op->getParentOp(), Kind::Affected);
}

void RewriteLog::noteErased(Operation *op) {
  erased += kinds.lookup(op) != Kind::Created;
  kinds.erase(op);
  if (isLastInBlock(op))
    note(op->getParentOp(), Kind::Affected);
}

void RewriteLog::forEach(function_ref<void(Operation *, Kind)> visit) const {
  for (Operation *op : order)
    if (auto entry = kinds.find(op); entry != kinds.end())
      visit(op, entry->second);
}

bool RewriteLog::verify(Boundary &call) const {
  bool valid = true;
  Operation *current = nullptr;
  bool survived = call.run([&] {
    forEach([&](Operation *op, Kind kind) { valid = valid && verifyEdited(current = op, kind); });
  });
  if (!survived)
    call.emitError(current->getLoc()) << "'" << current->getName() << "' op is malformed";
  return survived && valid;
}

} // namespace keel
