// `op.try_fold()`.

#include "context/Verify.h"
#include "extras/Bindings.h"
#include "ir/Handles.h"
#include "lifetime/BulkEdit.h"
#include "lifetime/Recorder.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

/// OpBuilder::tryFold() repeats a fold in place, and for an op that uses itself it never ends.
bool foldOnce(Operation *op, SmallVectorImpl<Value> &values, SmallVectorImpl<Operation *> &made) {
  SmallVector<OpFoldResult> results;
  if (op->hasTrait<OpTrait::ConstantLike>() || failed(op->fold(results)))
    return false;
  OpBuilder nowhere(op->getContext());
  for (auto [result, type] : llvm::zip(results, op->getResultTypes())) {
    Operation *constant = nullptr;
    if (auto attribute = dyn_cast<Attribute>(result)) {
      constant = op->getDialect()->materializeConstant(nowhere, attribute, type, op->getLoc());
      if (!constant)
        return llvm::for_each(made, std::mem_fn(&Operation::erase)), false;
      made.push_back(constant);
    }
    values.push_back(constant ? constant->getResult(0) : cast<Value>(result));
  }
  return true;
}

std::optional<SmallVector<ValueRef>> fold(const OpRef &ref) {
  Context &context = Context::of(ref);
  verifyOrThrow(ref, "Only a valid op can be folded");
  context.loadDialects(DialectNeed::Folding);
  Operation *op = ref.get();
  Position position{BlockRef(blockAround(op), ref.tree()), ref};
  Destination destination(context, &position, /*regionDepth=*/0);
  for (Operation *user : op->getUsers())
    if (!isErased(context, user))
      TreeLock::checkWhole(context, user);
  // Some folders also rearrange the regions of their op.
  if (op->getNumRegions())
    Recorder::refuse(context, op, "an op with regions cannot be folded",
                     "the conversion folds what is not legal");

  SmallVector<Value> values;
  SmallVector<Operation *> constants;
  bool folded = false;
  Boundary call(context);
  {
    Modification modification(ref);
    context.expectNativeEdit();
    context.lists.forgetInside(op);
    if (!call.run([&] { folded = foldOnce(op, values, constants); }))
      call.fail("Unable to fold");
  }
  std::optional<SmallVector<ValueRef>> results;
  if (folded) {
    for (Operation *constant : constants)
      destination.adopt(constant);
    bool isInPlace = values.empty() ||
                     llvm::any_of(values, [&](Value value) { return value.getDefiningOp() == op; });
    results =
        llvm::map_to_vector(isInPlace ? ValueRange(op->getResults()) : ValueRange(values),
                            [&](Value value) { return ValueRef::reached(value, ref.tree()); });
    if (!isInPlace)
      replaceOp(ref, *results);
  }
  call.finish();
  return results;
}

} // namespace

void bindFolding() {
  Class(classes.operationBase)
      .method("try_fold", fold,
              "Runs the op's folder. Returns None if nothing changed, and else the values that now "
              "stand for its results: its own if it changed in place, and otherwise it is erased.");
}

} // namespace keel
