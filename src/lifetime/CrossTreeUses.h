// Ops that use a tree from another one, as a detached op or a clone still uses its operands.
//
// MLIR must not meet them while it transforms the tree: it would follow their uses out of it, and
// erase what they use.

#pragma once

#include "lifetime/Refs.h"

namespace keel {

/// The ops of other trees that use a value or block inside `op`, once those that are only garbage
/// have been freed.
llvm::SmallVector<OpRef> findCrossTreeUsers(const OpRef &op);

/// Whether a use between the tree of `op` and another was made under a TreeLock, and is still
/// there. It looks only at the other trees, which are mostly small.
bool mayHaveGainedCrossTreeUses(const OpRef &op);

/// Gives `user` placeholders for whatever it uses in the tree of `root`.
void sever(const OpRef &user, mlir::Operation *root);

/// Severs the uses from other trees of all inside `scope`, and in the end gives them back what has
/// survived.
class ParkedUses {
public:
  explicit ParkedUses(const OpRef &scope);
  ParkedUses(const ParkedUses &) = delete;
  ~ParkedUses();

private:
  template <typename UsedRef>
  struct Use {
    OpRef user;
    unsigned index;
    UsedRef original, placeholder;
  };

  llvm::SmallVector<Use<ValueRef>, 0> operands;
  llvm::SmallVector<Use<BlockRef>, 0> successors;
};

} // namespace keel
