#include "jit/schedule/Monomial.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace keel::jit {

Monomial::Monomial(OpFoldResult index) {
  if (std::optional<int64_t> known = getConstantIntValue(index))
    factor = *known;
  else
    symbols.push_back(cast<Value>(index));
}

double Monomial::estimate() const {
  constexpr double typicalSize = 250;
  return std::abs(double(factor)) * std::pow(typicalSize, double(symbols.size()));
}

bool Monomial::operator==(const Monomial &other) const {
  return factor == other.factor && std::ranges::is_permutation(symbols, other.symbols);
}

Monomial Monomial::operator*(const Monomial &other) const {
  // The stride of a dimension of size 1 can be anything, so products wrap as indices do.
  Monomial product(int64_t(uint64_t(factor) * uint64_t(other.factor)));
  if (product.factor != 0) {
    product.symbols = symbols;
    product.symbols.append(other.symbols);
  }
  return product;
}

std::optional<Monomial> Monomial::divide(const Monomial &divisor) const {
  if (*this == divisor)
    return 1;
  if (factor <= 0 || divisor.factor <= 0 || factor % divisor.factor != 0)
    return std::nullopt;
  Monomial quotient = *this;
  quotient.factor /= divisor.factor;
  for (Value symbol : divisor.symbols) {
    auto *found = llvm::find(quotient.symbols, symbol);
    if (found == quotient.symbols.end())
      return std::nullopt;
    quotient.symbols.erase(found);
  }
  return quotient;
}

Monomial Monomial::plus(const Monomial &other, ImplicitLocOpBuilder &builder) const {
  if (factor == 0 || other.factor == 0)
    return factor == 0 ? other : *this;
  if (isKnown() && other.isKnown())
    return int64_t(uint64_t(factor) + uint64_t(other.factor));
  return Monomial(
      builder.createOrFold<arith::AddIOp>(materialize(builder), other.materialize(builder)));
}

void Monomial::replace(Value symbol, const Monomial &replacement) {
  size_t power = llvm::count(symbols, symbol);
  llvm::erase(symbols, symbol);
  for (; power > 0; --power)
    *this = *this * replacement;
}

Value Monomial::materialize(ImplicitLocOpBuilder &builder) const {
  Value product = arith::ConstantIndexOp::create(builder, factor);
  for (Value symbol : symbols)
    product = builder.createOrFold<arith::MulIOp>(symbol, product);
  return product;
}

} // namespace keel::jit
