#include "passes/conversion/Edits.h"

#include "lifetime/Cursor.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {

void ConversionEdits::noteEditIn(Operation *op) {
  if (conversion.scope != conversion.root && !conversion.root->isAncestor(op))
    conversion.hasEditedOutsideRoot = true;
}

Position ConversionEdits::insertionPoint() {
  const OpRef &op = subject.matched ? subject.matched : subject.cast;
  return {BlockRef(blockAround(op.get()), op.tree()), op};
}

void ConversionEdits::noteMatchFailure(Operation *op, StringRef reason) {
  if (op->getContext() == conversion.context)
    conversion.noteReason(op->getLoc(), reason);
}

/// The change is never reported as finished. The driver would convert the op at once, inside this
/// pattern, and so could not use the pattern again for a user of the same kind.
void ConversionEdits::willModify(Operation *op) {
  noteEditIn(op);
  rewriter.startOpModification(op);
  if (op != subject.matched.address() && !isNew(op) && !conversion.isFinishing &&
      conversion.root->isAncestor(op))
    conversion.modified.emplace_back(op, conversion.root.tree());
}

void ConversionEdits::noteCreated(Operation *op) {
  noteEditIn(op);
  // A copy of one is the user's own.
  if (isDriversCast(op))
    op->setDiscardableAttrs(DictionaryAttr::get(op->getContext()));
  ops.insert(op);
  if (conversion.actionFor(op->getName()) != Conversion::Action::Legal)
    conversion.generations[op] = generation;
  rewriter.getListener()->notifyOperationInserted(op, {});
  for (Region &region : op->getRegions())
    noteCreated(llvm::to_vector(llvm::make_pointer_range(region)));
}

/// The driver undoes in reverse, and a block must outlast the users of its arguments.
void ConversionEdits::noteCreated(ArrayRef<Block *> made) {
  for (Block *block : made) {
    blocks.insert(block);
    rewriter.getListener()->notifyBlockInserted(block, /*previous=*/nullptr, {});
    recordEarlierUses(block);
  }
  for (Block *block : made)
    for (Operation &op : *block)
      noteCreated(&op);
}

/// In a copy of invalid IR, an op that was made before the block can use its arguments. To the
/// driver, that op has used nothing of the copy until now.
void ConversionEdits::recordEarlierUses(Block *block) {
  llvm::SmallSetVector<Operation *, 2> users;
  for (BlockArgument argument : block->getArguments())
    for (Operation *user : argument.getUsers())
      if (isNew(user))
        users.insert(user);
  Block *standIn = conversion.sentinel->getBody();
  for (Operation *user : users) {
    SmallVector<Value> operands(user->getOperands());
    SmallVector<Block *> successors(user->getSuccessors());
    for (OpOperand &operand : user->getOpOperands())
      operand.set(standIn->addArgument(operand.get().getType(), user->getLoc()));
    for (BlockOperand &successor : user->getBlockOperands())
      successor.set(standIn);
    rewriter.startOpModification(user);
    user->setOperands(operands);
    for (auto [index, successor] : llvm::enumerate(successors))
      user->setSuccessor(successor, index);
  }
}

void ConversionEdits::noteMoved(Operation *op, OpBuilder::InsertPoint previous) {
  noteEditIn(op->getParentOp());
  rewriter.getListener()->notifyOperationInserted(op, previous);
}

void ConversionEdits::noteMoved(Block *block, Region *previous, Region::iterator before) {
  noteEditIn(block->getParentOp());
  rewriter.getListener()->notifyBlockInserted(block, previous, before);
}

bool ConversionEdits::isWithinReach(Operation *op, Operation *top) const {
  Operation *scope = conversion.scope.get();
  return scope->hasTrait<OpTrait::IsIsolatedFromAbove>() ? scope->isAncestor(op)
                                                         : top == rootOf(scope);
}

void ConversionEdits::checkReplacement(Value value, function_ref<bool(Value)> isReplaced) const {
  Operation *home = opAround(value);
  // The arguments of a block whose signature has been converted are in no op.
  if (Operation *top = home ? rootOf(home) : nullptr;
      top && !top->getBlock() && !isWithinReach(home, top))
    throwValueError("a replacement is not in the IR that is being converted; build it at "
                    "rewriter.ip");
  SmallVector<Value, 2> steps{value};
  llvm::append_range(steps, conversion.replacements.tell(value, rewriter));
  for (Value step : steps) {
    if (isReplaced(step))
      throwValueError("a replacement is, or has been replaced by, a part of what it replaces");
    if (Operation *definer = step.getDefiningOp();
        definer && !isErased(definer) && llvm::any_of(definer->getOperands(), isReplaced))
      throwValueError("a replacement uses what it replaces");
  }
}

bool ConversionEdits::putOff(Operation *op, ArrayRef<SmallVector<Value>> replacements) {
  Operation *made = replacements.empty() || replacements.front().empty()
                        ? nullptr
                        : replacements.front().front().getDefiningOp();
  auto isResult = [](ArrayRef<Value> values, Value result) { return values == ArrayRef(result); };
  auto isOld = [&](Value operand) { return operand.getDefiningOp() == op; };
  if (!made || made == op || !isNew(made) || op->getNumRegions() || conversion.isFinishing ||
      !llvm::equal(replacements, made->getResults(), isResult) || isErased(made) ||
      llvm::any_of(made->getOperands(), isOld) || !conversion.root->isProperAncestor(op))
    return false;
  conversion.replacements.putOff(op, OpRef(made, conversion.root.tree()));
  return true;
}

void ConversionEdits::replace(Operation *op, SmallVector<SmallVector<Value>> &&replacements) {
  if (isErased(op))
    throwRuntimeError("{0} has already been erased or replaced", op->getName());
  if (isDriversCast(op))
    throwValueError("this cast is the conversion's own, and cannot be replaced");
  if (replacements.size() != op->getNumResults())
    throwValueError("{0} has {1} results, but was given {2} replacements", op->getName(),
                    op->getNumResults(), replacements.size());
  if (putOff(op, replacements))
    return;
  auto isInside = [&](Value value) {
    Operation *home = opAround(value);
    return home && op->isAncestor(home);
  };
  for (MutableArrayRef<Value> values : replacements) {
    for (Value &value : values) {
      checkReplacement(value, isInside);
      // The driver follows each chain of replacements from its start, again and again.
      if (auto latest = conversion.replacements.tell(value, rewriter);
          latest.size() == 1 && latest.front().getType() == value.getType())
        value = latest.front();
    }
  }
  noteEditIn(op);
  rewriter.replaceOpWithMultiple(op, std::move(replacements));
}

void ConversionEdits::erase(Operation *op) {
  // It goes by itself if nothing uses it.
  if (isDriversCast(op))
    return;
  SmallVector<SmallVector<Value>> replacements(op->getNumResults());
  for (auto [result, values] : llvm::zip_equal(op->getResults(), replacements))
    if (Value redirected = redirections.lookup(result))
      values.push_back(redirected);
  replace(op, std::move(replacements));
}

void ConversionEdits::erase(Block *block) {
  noteEditIn(block->getParentOp());
  auto isArgument = [&](Value value) { return llvm::is_contained(block->getArguments(), value); };
  for (BlockArgument argument : block->getArguments())
    if (Value redirected = redirections.lookup(argument);
        redirected && llvm::none_of(conversion.replacements.tell(redirected, rewriter), isArgument))
      rewriter.replaceAllUsesWith(argument, redirected);
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToEnd(&conversion.graveyard);
  OperationState state(block->getParent()->getLoc(), ModuleOp::getOperationName());
  state.addRegion();
  Operation *holder = rewriter.create(state);
  rewriter.moveBlockBefore(block, &holder->getRegion(0), holder->getRegion(0).end());
  rewriter.eraseOp(holder);
}

BlockRef ConversionEdits::convertSignature(const BlockRef &ref,
                                           TypeConverter::SignatureConversion &signature) {
  Block *block = ref.get();
  Operation *owner = ownerOf(block);
  if (Recorder::of(ref.context(), owner) != this)
    throwValueError("the block is not in the IR that is being converted");
  TreeLock::checkInside(ref.context(), owner);
  if (llvm::equal(block->getArgumentTypes(), signature.getConvertedTypes()))
    return ref;
  for (BlockArgument argument : block->getArguments())
    for (Operation *user : argument.getUsers())
      if (!Recorder::of(ref.context(), user))
        throwValueError("an argument of the block is used by {0}, which is not inserted",
                        user->getName());
  noteEditIn(owner);
  Cursor::noteRemoval(ref);
  conversion.run.editNatively([&] { block = rewriter.applySignatureConversion(block, signature); });
  blocks.insert(block);
  return {block, ref.tree()};
}

SmallVector<ValueRef> ConversionEdits::remap(const ValueRef &ref) {
  checkSameContext(conversion.root.context(), ref, "value");
  Value value = ref.get();
  checkReplacement(value, [](Value) { return false; });
  Remapper::Groups groups;
  bool isConvertible = false;
  conversion.run.editNatively([&] {
    OpBuilder nowhere(conversion.context);
    OwningOpRef<UnrealizedConversionCastOp> user =
        UnrealizedConversionCastOp::create(nowhere, value.getLoc(), TypeRange(), value);
    isConvertible = succeeded(conversion.remap(*user, converter, rewriter, groups));
  });
  if (!isConvertible)
    throwValueError("the type converter has no conversion for {0}", value.getType());
  return llvm::map_to_vector(groups.front(),
                             [&](Value each) { return ValueRef(each, ref.tree()); });
}

} // namespace keel
