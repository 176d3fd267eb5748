#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/OpDefinition.h"

namespace keel::jit {

/// A size or a stride: a number times some indices that are known only at run time. In this form
/// it shows, for dynamic shapes too, that a stride is the next one times its size.
struct Monomial {
  int64_t factor = 1;
  llvm::SmallVector<mlir::Value, 2> symbols;

  Monomial(int64_t factor = 1) : factor(factor) {}
  explicit Monomial(mlir::OpFoldResult index);

  bool isKnown() const { return symbols.empty(); }
  /// A guess at the magnitude, for choosing among schedules.
  double estimate() const;

  bool operator==(const Monomial &other) const;
  Monomial operator*(const Monomial &other) const;
  /// The positive quotient, if `divisor` goes into this whatever the symbols are.
  std::optional<Monomial> divide(const Monomial &divisor) const;
  /// A sum of unlike terms is computed by `builder`, and becomes a new symbol.
  Monomial plus(const Monomial &other, mlir::ImplicitLocOpBuilder &builder) const;

  void replace(mlir::Value symbol, const Monomial &replacement);
  mlir::Value materialize(mlir::ImplicitLocOpBuilder &builder) const;
};

} // namespace keel::jit
