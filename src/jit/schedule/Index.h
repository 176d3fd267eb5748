#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace keel::jit {

/// An `index` in a kernel. Arithmetic on it folds, or else adds ops wherever its builder stands.
/// Division, `min` and `max` take it to be unsigned.
class Index {
public:
  Index(int64_t number = 0) : number(number) {}
  Index(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);

  std::optional<int64_t> known() const { return value ? std::nullopt : std::optional(number); }
  /// What it is known not to exceed.
  uint64_t bound() const { return value ? limit : uint64_t(number); }
  bool is(int64_t other) const { return known() == other; }
  mlir::Value materialize(mlir::ImplicitLocOpBuilder &at) const;

  friend Index operator+(const Index &a, const Index &b);
  friend Index operator-(const Index &a, const Index &b);
  friend Index operator*(const Index &a, const Index &b);
  friend Index operator/(const Index &a, const Index &b);
  friend Index operator%(const Index &a, const Index &b);
  friend Index min(const Index &a, const Index &b);
  friend Index max(const Index &a, const Index &b);
  friend Index divideCeil(const Index &a, const Index &b) { return (a + (b - 1)) / b; }

private:
  template <typename Op>
  static Index apply(const Index &a, const Index &b, uint64_t (*fold)(uint64_t, uint64_t),
                     uint64_t bound = UINT64_MAX);

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  int64_t number = 0;
  uint64_t limit = UINT64_MAX;
};

/// How much of `extent` is left from `start`, up to `block`. `start` is where one of the blocks
/// that cover `extent` begins.
Index partOf(const Index &extent, const Index &start, const Index &block);

} // namespace keel::jit
