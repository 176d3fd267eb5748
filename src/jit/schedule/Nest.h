// A linalg op on buffers, with its indexing maps and views boiled down to strides:
//
//   for each point of the parallel loops
//     running = start(reads)
//     for each point of the reduction loops
//       running = step(reads, running)
//     outputs = finish(reads, running)
//
// An elementwise op is only a `finish`. Next to a reduction it can be that one's `start` or
// `finish`, and then the buffer between the two is never touched.

#pragma once

#include "jit/schedule/Target.h"
#include "jit/schedule/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace keel::jit {

using mlir::linalg::GenericOp;

struct Loop {
  Monomial extent;
  bool isReduction = false;
};

/// The element at `offset` plus the sum of each loop's counter times its stride.
struct Access {
  /// Null for a `linalg.index`, which gives that sum itself.
  mlir::Value root;
  mlir::Type element;
  Monomial offset = 0;
  llvm::SmallVector<Monomial> strides;

  bool movesWith(unsigned loop) const { return strides[loop] != 0; }
  /// Whether the elements along `loop` must be fetched one by one.
  bool skipsAlong(unsigned loop) const { return root && movesWith(loop) && strides[loop] != 1; }
};

struct Read : Access {
  /// What the ops call the element.
  mlir::Value value;
};

/// Scalar ops without side effects. They may use values from outside the nest.
struct Body {
  /// Null if the results are just reads or running values.
  mlir::Block *ops = nullptr;
  llvm::SmallVector<Read> reads;
  llvm::SmallVector<mlir::Value> running, results;
};

struct Nest {
  llvm::SmallVector<Loop> loops;
  Body start, step, finish;
  llvm::SmallVector<Access> outputs;
  Target target;

  /// Whether `op` may have its points visited in any order that keeps that of its reductions.
  static bool canDescribe(GenericOp op);

  static bool hasVectorForm(mlir::Type element);

  /// Has the loops of `op`. Their extents are the sizes of `measure`, as far as it has them.
  Nest(GenericOp op, Views &views, mlir::OpOperand &measure, const Target &target);

  // These take in an elementwise nest that writes or reads the same elements as the one output of
  // this. They change nothing and return false if its loops cannot be put in terms of ours, or if
  // it would keep the reduction from using vectors.
  bool startWith(Nest producer);
  bool finishWith(Nest consumer);

  /// For where `symbol` is known to have that value.
  void assume(mlir::Value symbol, const Monomial &value);

  /// Drops loops of one turn, and puts the parallel ones first, from the longest stride down.
  void orderLoops();
  /// Makes one loop of neighbours that every access walks as one.
  void mergeLoops(bool onlyReductions = false);

  llvm::SmallVector<Access *> accesses();
  llvm::SmallVector<const Access *> accesses() const;
  llvm::SmallVector<unsigned> loopsWhere(llvm::function_ref<bool(unsigned)> matches) const;
  llvm::SmallVector<unsigned> reductionLoops() const;
  /// The product of the extents of `some` loops.
  Monomial volume(llvm::ArrayRef<unsigned> some) const;

  /// How each running value takes in a term, if the terms may come in any order.
  std::optional<llvm::SmallVector<mlir::vector::CombiningKind>> combiners() const;
  /// How many points fill a vector register, or 1 if some op has no vector form.
  int64_t lanes() const;

private:
  void keepLoops(llvm::ArrayRef<unsigned> kept);
  bool wouldBeSlowedBy(const Nest &other) const { return other.lanes() == 1 && lanes() > 1; }
  bool relabel(Nest &other, const Access &shared) const;

  /// Sizes that the checks before the ops have found to be equal.
  llvm::SmallVector<std::pair<Monomial, Monomial>> equalities;
};

/// Roughly the cycles that the ops of `body` take.
int64_t costOf(const Body &body);

} // namespace keel::jit
