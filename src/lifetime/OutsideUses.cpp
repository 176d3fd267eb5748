#include "lifetime/OutsideUses.h"

using namespace mlir;

namespace keel {
namespace {

class OutsideUserSearch {
public:
  OutsideUserSearch(UserFilter isInside, UserFilter filter) : isInside(isInside), filter(filter) {}

  /// `home` is a block known to be inside, or null.
  template <typename Users>
  Operation *among(Users &&users, Block *home) const {
    for (Operation *user : users)
      if (!(home && user->getBlock() == home) && !isInside(user) && (!filter || filter(user)))
        return user;
    return nullptr;
  }

  Operation *inRegions(Operation &op) const {
    for (Region &region : op.getRegions())
      for (Block &block : region)
        if (Operation *user = inBlock(block))
          return user;
    return nullptr;
  }

  Operation *inBlock(Block &block) const {
    if (Operation *user = among(block.getUsers(), &block))
      return user;
    for (BlockArgument argument : block.getArguments())
      if (Operation *user = among(argument.getUsers(), &block))
        return user;
    for (Operation &op : block) {
      if (Operation *user = ofResults(op, &block))
        return user;
      if (Operation *user = inRegions(op))
        return user;
    }
    return nullptr;
  }

  Operation *ofResults(Operation &op, Block *home) const {
    for (OpResult result : op.getResults())
      if (Operation *user = among(result.getUsers(), home))
        return user;
    return nullptr;
  }

private:
  UserFilter isInside;
  UserFilter filter;
};

/// `op`, or an op in it, that uses something whose opAround() `isForeign` accepts.
Operation *findUser(Operation *op, llvm::function_ref<bool(Operation *)> isForeign) {
  Operation *found = nullptr;
  op->walk([&](Operation *user) {
    Block *home = user == op ? nullptr : user->getBlock();
    auto isForeignValue = [&](Value value) {
      return value && !(home && value.getParentBlock() == home) && isForeign(opAround(value));
    };
    auto isForeignBlock = [&](Block *block) { return block && isForeign(block->getParentOp()); };
    if (llvm::none_of(user->getOperands(), isForeignValue) &&
        llvm::none_of(user->getSuccessors(), isForeignBlock))
      return WalkResult::advance();
    found = user;
    return WalkResult::interrupt();
  });
  return found;
}

} // namespace

Operation *rootOf(Operation *op) {
  while (Operation *parent = op->getParentOp())
    op = parent;
  return op;
}

Operation *opAround(Value value) {
  if (auto result = dyn_cast<OpResult>(value))
    return result.getOwner();
  return cast<BlockArgument>(value).getOwner()->getParentOp();
}

Operation *findOutsideUser(Operation *op, UserFilter filter) {
  auto isInside = [&](Operation *user) { return op->isAncestor(user); };
  OutsideUserSearch search(isInside, filter);
  Operation *user = search.ofResults(*op, nullptr);
  return user ? user : search.inRegions(*op);
}

Operation *findOutsideUserOfRegions(Operation *op, UserFilter filter) {
  auto isInside = [&](Operation *user) { return op->isAncestor(user); };
  return OutsideUserSearch(isInside, filter).inRegions(*op);
}

Operation *findOutsideUser(Block *block, UserFilter filter) {
  auto isInside = [&](Operation *user) { return block->findAncestorOpInBlock(*user) != nullptr; };
  return OutsideUserSearch(isInside, filter).inBlock(*block);
}

Operation *findUserOfOutside(Operation *op) {
  return findUser(op, [&](Operation *definer) { return !definer || !op->isAncestor(definer); });
}

Operation *findUserOfOtherTree(Operation *op, llvm::function_ref<bool(Operation *)> filter) {
  Operation *root = rootOf(op);
  return findUser(op, [&](Operation *definer) {
    if (!definer)
      return !filter;
    Operation *other = rootOf(definer);
    return other != root && (!filter || filter(other));
  });
}

} // namespace keel
