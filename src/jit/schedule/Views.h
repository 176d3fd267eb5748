// Where the elements of a memref lie.
//
// Kernels address memory by strides that they get from here, not from types. So a buffer that only
// kernels touch can have its dimensions in any order, and the IR need not know.

#pragma once

#include "jit/schedule/Monomial.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace keel::jit {

/// Counts in elements from the aligned pointer of `root`.
struct View {
  mlir::Value root;
  Monomial offset = 0;
  llvm::SmallVector<Monomial> sizes, strides;
};

class Views {
public:
  /// `scheduled` are the ops that will become kernels.
  explicit Views(llvm::DenseSet<mlir::Operation *> scheduled) : scheduled(std::move(scheduled)) {}

  /// May compute indices next to the definition of `memref`.
  View of(mlir::Value memref);

  /// The scheduled ops that use the allocation `root` or a view of it, if no other op touches it.
  std::optional<llvm::SmallVector<mlir::Operation *>> soleUsersOf(mlir::Value root) const;

  /// Lays out the allocation under `memref` so that `dimension` is as contiguous as it can be,
  /// unless its layout is not ours to choose or has been chosen.
  void preferInnermost(mlir::Value memref, unsigned dimension);

  /// Has all views of the allocation `root` lead into `source` instead, if they can.
  bool redirect(mlir::Value root, const View &source);

private:
  /// The dimensions of an allocation that go after all others, from the first up to the second.
  using Order = std::pair<unsigned, unsigned>;

  View ofRoot(mlir::Value root);
  /// Nothing if `memref` collapses dimensions that are not known to be contiguous.
  std::optional<View> derive(mlir::Value memref);

  llvm::DenseSet<mlir::Operation *> scheduled;
  llvm::DenseMap<mlir::Value, Order> orders;
  llvm::DenseMap<mlir::Value, View> known;
};

} // namespace keel::jit
