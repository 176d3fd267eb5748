// `op.fold()`.

#include "context/Verify.h"
#include "extras/Inlining.h"
#include "lifetime/BulkEdit.h"
#include "lifetime/Recorder.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

std::optional<SmallVector<ValueRef>> fold(const OpRef &ref) {
  Context &context = Context::of(ref);
  verifyOrThrow(ref, "Only a valid op can be folded");
  // A folder's constants may be of any dialect.
  context.loadAllDialects();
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
    OpBuilder nowhere(context.get());
    if (!call.run([&] { folded = succeeded(nowhere.tryFold(op, values, &constants)); }))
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
      .method("fold", fold,
              "Runs the op's folder. Returns None if nothing changed, and else the values that now "
              "stand for its results: its own if it changed in place, and otherwise it is erased.");
}

} // namespace keel
