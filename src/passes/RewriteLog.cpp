#include "passes/RewriteLog.h"

#include "context/Boundary.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace keel {
namespace {

bool isLastInBlock(Operation *op) { return !op->getNextNode(); }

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

bool lacksTerminator(Block *block) {
  return !block->mightHaveTerminator() &&
         !block->getParentOp()->mightHaveTrait<OpTrait::NoTerminator>();
}

bool verifyEdited(Operation *op, RewriteLog::Kind kind) {
  if (!seesOperands(op))
    return false;
  if (kind == RewriteLog::Kind::Created) {
    bool isWhole = llvm::none_of(op->getRegions(), [](Region &region) {
      return llvm::any_of(llvm::make_pointer_range(region), lacksTerminator);
    });
    // Only a recursive verification looks at blocks.
    if (failed(verify(op, /*verifyRecursively=*/!isWhole)))
      return false;
  } else if (!verifyWithoutRegions(op)) {
    return false;
  }
  if (kind == RewriteLog::Kind::Moved && !llvm::all_of(op->getUsers(), seesOperands))
    return false;
  // What leaves a region is checked by the op around it.
  bool leavesRegion = op->hasTrait<OpTrait::IsTerminator>() && !op->getNumSuccessors();
  return !leavesRegion || verifyWithoutRegions(op->getParentOp());
}

} // namespace

bool verifyWithoutRegions(Operation *op) {
  if (!op->getNumRegions())
    return succeeded(verify(op, /*verifyRecursively=*/false));
  bool looksInside =
      op->hasTrait<OpTrait::IsIsolatedFromAbove>() || op->hasTrait<OpTrait::SymbolTable>();
  return !llvm::is_contained(op->getOperands(), Value()) &&
         succeeded(op->getName().verifyInvariants(op)) &&
         (looksInside || succeeded(op->getName().verifyRegionInvariants(op)));
}

void RewriteLog::clear() {
  ends.clear();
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
    noteEnd(op->getBlock());
}

void RewriteLog::noteErased(Operation *op) {
  erased += kinds.lookup(op) != Kind::Created;
  kinds.erase(op);
  if (isLastInBlock(op))
    noteEnd(op->getBlock());
}

void RewriteLog::forEach(function_ref<void(Operation *, Kind)> visit) const {
  for (Operation *op : order)
    if (auto entry = kinds.find(op); entry != kinds.end())
      visit(op, entry->second);
}

bool RewriteLog::verify(Boundary &call) const {
  bool valid = true;
  Operation *current = scope.get();
  bool survived = call.run([&] {
    for (const BlockRef &block : ends)
      if (valid && block.isAlive() && scope->isAncestor(block->getParentOp()) &&
          lacksTerminator(block.get()))
        valid = succeeded(mlir::verify(current = block->getParentOp()));
    forEach([&](Operation *op, Kind kind) { valid = valid && verifyEdited(current = op, kind); });
  });
  if (!survived)
    call.emitError(current->getLoc()) << "'" << current->getName() << "' op is malformed";
  return survived && valid;
}

void RewriteLog::verifyOrThrow(OperationName name, Location location) const {
  Boundary call(Context::of(scope));
  if (!verify(call))
    call.fail(llvm::formatv("A pattern for {0} at {1} left invalid IR", name, location));
}

} // namespace keel
