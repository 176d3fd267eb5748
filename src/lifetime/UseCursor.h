// Iteration over the uses that a value had when it began, without those that have gone since.

#pragma once

#include "lifetime/Refs.h"

#include <optional>

namespace keel {

/// One operand of an op.
struct Use {
  OpRef user;
  unsigned index;
  /// If this changes, native code has shifted the operands.
  unsigned operandCount;

  bool isIntact() const { return user.isAlive() && user->getNumOperands() == operandCount; }
  mlir::OpOperand &get() const;
  bool operator==(const Use &other) const { return user == other.user && index == other.index; }
  int traverse(visitproc visit, void *arg) const { return user.traverse(visit, arg); }
};

/// Copies the list a piece at a time, so that a look at its start costs nothing for the rest. New
/// uses go to the front, behind the cursor, and edits move it past one that they take away.
class UseCursor {
public:
  explicit UseCursor(ValueRef value);
  UseCursor(const UseCursor &) = delete;
  ~UseCursor() { moveTo(nullptr); }

  /// Whether next() has a use to give.
  bool hasNext();
  std::optional<Use> next();
  int traverse(visitproc visit, void *arg) const;

  // Edits take uses away only through these.
  static void set(ContextBase &context, mlir::OpOperand &operand, mlir::Value value);
  /// For an op that is about to be destroyed. It may drop the operands of all in it.
  static void stepPast(ContextBase &context, mlir::Operation *op);

  /// Has every cursor copy the rest of its list, before code that tells nobody changes the IR.
  static void copyAll(ContextBase &context);

private:
  void copy(size_t count);
  void moveTo(mlir::OpOperand *use);

  ValueRef value;
  /// The next one is last.
  llvm::SmallVector<Use, 2> copied;
  /// The first use that has not been copied.
  mlir::OpOperand *rest = nullptr;
  size_t pieceSize = 4;
};

} // namespace keel
