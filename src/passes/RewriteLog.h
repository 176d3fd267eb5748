// What patterns did to the IR while they were applied to one op.

#pragma once

#include "lifetime/Refs.h"

#include "mlir/IR/PatternMatch.h"

namespace keel {

class Boundary;

/// Verifies `op` but for what would look at every op inside: dominance, isolation and symbols. Call
/// it inside a Boundary.
bool verifyWithoutRegions(mlir::Operation *op);

class RewriteLog {
public:
  /// Each kind includes the ones before it.
  enum class Kind : uint8_t {
    Modified,
    Moved,
    Created,
  };

  /// The edits lie inside `scope`.
  explicit RewriteLog(const OpRef &scope) : scope(scope) {}

  void clear();
  void note(mlir::Operation *op, Kind kind);
  /// `op` is still in its block.
  void noteErased(mlir::Operation *op);
  /// The block is new, or its last op may be another now.
  void noteEnd(mlir::Block *block) { ends.emplace_back(block, scope.tree()); }
  void noteErasedBlock() { ++erased; }

  bool empty() const { return order.empty() && ends.empty(); }
  /// How many blocks, and ops that were there before, were erased.
  unsigned erasures() const { return erased; }

  /// Visits the ops that are still there, in the order of their first edits.
  void forEach(llvm::function_ref<void(mlir::Operation *, Kind)> visit) const;

  /// Tells a driver of one of them.
  static void announce(mlir::Operation *op, Kind kind, mlir::RewriterBase::Listener &driver) {
    if (kind == Kind::Created)
      driver.notifyOperationInserted(op, {});
    else
      driver.notifyOperationModified(op);
  }

  /// Whether the edited ops are fit for MLIR's folders. The cost does not grow with the rest of the
  /// IR, so the order within a block is not checked. The reasons become diagnostics of `call`.
  bool verify(Boundary &call) const;
  /// Throws MLIRError unless they are, blaming a pattern for the op `name` at `location`.
  void verifyOrThrow(mlir::OperationName name, mlir::Location location) const;

private:
  const OpRef &scope;
  llvm::SmallVector<BlockRef> ends;
  llvm::SmallVector<mlir::Operation *> order;
  llvm::SmallDenseMap<mlir::Operation *, Kind, 16> kinds;
  unsigned erased = 0;
};

} // namespace keel
