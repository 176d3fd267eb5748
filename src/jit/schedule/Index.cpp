#include "jit/schedule/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace keel::jit {

Index::Index(ImplicitLocOpBuilder &builder, Value value) : builder(&builder) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    number = *constant;
  else
    this->value = value;
}

Value Index::materialize(ImplicitLocOpBuilder &at) const {
  return value ? value : arith::ConstantIndexOp::create(at, number);
}

template <typename Op>
Index Index::apply(const Index &a, const Index &b, uint64_t (*fold)(uint64_t, uint64_t),
                   uint64_t bound) {
  if (!a.value && !b.value)
    return int64_t(fold(a.number, b.number));
  ImplicitLocOpBuilder &at = a.value ? *a.builder : *b.builder;
  Value left = a.materialize(at), right = b.materialize(at);
  Index result(at, Op::create(at, left, right));
  result.limit = bound;
  return result;
}

Index operator+(const Index &a, const Index &b) {
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
  return Index::apply<arith::AddIOp>(
      a, b, [](uint64_t x, uint64_t y) { return x + y; },
      llvm::SaturatingAdd(a.bound(), b.bound()));
}

Index operator-(const Index &a, const Index &b) {
  return b.is(0) ? a
                 : Index::apply<arith::SubIOp>(a, b, [](uint64_t x, uint64_t y) { return x - y; });
}

Index operator*(const Index &a, const Index &b) {
  if (a.is(0) || b.is(1))
    return a;
  if (b.is(0) || a.is(1))
    return b;
  return Index::apply<arith::MulIOp>(
      a, b, [](uint64_t x, uint64_t y) { return x * y; },
      llvm::SaturatingMultiply(a.bound(), b.bound()));
}

Index operator/(const Index &a, const Index &b) {
  if (a.is(0) || b.is(1))
    return a;
  return Index::apply<arith::DivUIOp>(
      a, b, [](uint64_t x, uint64_t y) { return y ? x / y : 0; },
      a.bound() / std::max<uint64_t>(b.known().value_or(1), 1));
}

Index operator%(const Index &a, const Index &b) {
  if (a.is(0) || b.is(1))
    return 0;
  return Index::apply<arith::RemUIOp>(
      a, b, [](uint64_t x, uint64_t y) { return y ? x % y : 0; },
      std::min(a.bound(), b.bound() - 1));
}

Index min(const Index &a, const Index &b) {
  return Index::apply<arith::MinUIOp>(
      a, b, [](uint64_t x, uint64_t y) { return std::min(x, y); }, std::min(a.bound(), b.bound()));
}

Index max(const Index &a, const Index &b) {
  return Index::apply<arith::MaxUIOp>(
      a, b, [](uint64_t x, uint64_t y) { return std::max(x, y); }, std::max(a.bound(), b.bound()));
}

Index partOf(const Index &extent, const Index &start, const Index &block) {
  bool areAllAlike = extent.known() && block.known() &&
                     (extent.bound() <= block.bound() || (extent % block).is(0));
  return min(areAllAlike ? extent : extent - start, block);
}

} // namespace keel::jit
