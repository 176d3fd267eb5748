// Which IR is alive and who owns it. docs/ownership.md gives the rules as users see them.
//
//   Ref --> Watch --> Tree --> ContextBase
//
// A Ref is one handle. All Refs to an op, block or block argument share its Watch, which learns of
// the object's death from free(). A Tree is a top-level op with all that is nested in it. A
// ContextBase is the part of a context that concerns lifetimes.
//
// A Watch is alive, then dead for good. A Tree is pinned while it has live Watches with Refs; after
// that it is freed, or is an orphan for as long as another tree uses its values or blocks.
//
//  1. An object has at most one Watch, and a dead Watch never finds the next object at its address.
//  2. A Ref keeps its Tree and the Python context alive. Edits move Watches between Trees (Edit.h).
//  3. Other extensions move IR unseen, so Watch::tree is only bookkeeping: a Tree is checked
//     against the real IR before it is freed.
//  4. Everything here needs the GIL, but for the report of a death, which comes from any thread.
//  5. A pointer from Ref::get() is good until Python code runs. Allocating a Python object, or
//     dropping a Ref, counts as running Python code.

#pragma once

#include "mlir/IR/Operation.h"

#include <atomic>
#include <bit>

struct _object;

namespace keel {

struct Tree;

struct Watch {
  enum class Kind : uint8_t { Operation, Block, Argument };

  /// The Operation, Block or BlockArgumentImpl. Stays after death, for hashing.
  void *object;
  Tree *tree;
  /// The pointer that MLIR will free. After death, the complement of that to destroyer().
  std::atomic<intptr_t> fate;
  /// The name of the op, or of the op around the block, for error messages.
  const void *opName;
  /// The op's one ir.Operation, if it has one now. Not owned.
  _object *wrapper;
  uint32_t refs;
  Kind kind;
  /// How often, modulo its range, an edit has taken the op or block from its place.
  unsigned moves : 24 = 0;

  bool isAlive() const { return fate.load(std::memory_order_relaxed) >= 0; }
  /// For a live object.
  const void *allocation() const {
    return std::bit_cast<void *>(fate.load(std::memory_order_relaxed));
  }
  /// What destroyed a dead one, such as "a pass".
  const char *destroyer() const { return std::bit_cast<const char *>(~fate.load()); }

  /// Call once, before any other. Returns whether this build hears of deaths.
  static bool start();
  /// The object's Watch. If it has none, a new one in `tree` with no Refs.
  static Watch *of(mlir::Operation *op, Tree &tree);
  static Watch *of(mlir::Block *block, Tree &tree);
  static Watch *of(mlir::BlockArgument argument, Tree &tree);
  static Watch *find(const void *allocation);
  /// Makes a find() near `address` quick.
  static void prefetch(const void *address);
  /// Marks an object as dead although it has not been freed.
  void abandon(const char *cause);
  void destroy();
};

/// An op's results lie before it in memory, the last one first.
inline void *allocationOf(mlir::Operation *op) {
  unsigned results = op->getNumResults();
  return results ? op->getResult(results - 1).getAsOpaquePointer() : op;
}
inline void *allocationOf(mlir::Block *block) { return block; }
inline void *allocationOf(mlir::BlockArgument argument) { return argument.getAsOpaquePointer(); }

} // namespace keel
