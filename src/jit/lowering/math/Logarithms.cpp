#include "jit/lowering/math/Coefficients.h"
#include "jit/lowering/math/Functions.h"

#include <bit>
#include <numbers>

namespace keel::jit::formulas {
namespace {

using std::numbers::ln2;

/// log(x) = exponent * log(2) + head + tail, where only the tail, which is small, has been rounded.
struct Logarithm {
  Lanes exponent, head, tail;

  Lanes natural() const { return mulAdd(exponent, ln2High, head + mulAdd(exponent, ln2Low, tail)); }
};

Logarithm logarithm(Lanes x) {
  auto [mantissa, exponent] = split(x);
  Lanes f = mantissa - 1;
  return {select(x < 0, notANumber, exponent), f, polynomial(f, coefficients::log) * (f * f)};
}

/// log(1 + x), with what the sum has lost in the tail.
Logarithm logarithmOfOnePlus(Lanes x) {
  Lanes sum = x + 1;
  Logarithm result = logarithm(sum);
  result.tail = result.tail + select(abs(result.exponent) < 26, (x - (sum - 1)) / sum, 0);
  return result;
}

/// log(1 + usual), or log(2x) where x is so large that its square would be in the way.
Lanes area(Lanes x, Lanes usual) {
  Lanes isLarge = x > 0x1p30;
  Logarithm result = logarithmOfOnePlus(select(isLarge, x, usual));
  result.exponent = result.exponent + select(isLarge, x.like(1), 0);
  return result.natural();
}

} // namespace

Parts split(Lanes x) {
  constexpr auto least = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  Lanes isSubnormal = x < 0x1p-126;
  Lanes offset = select(isSubnormal, x * 0x1p23, x).bits() - least;
  Lanes exponent = (offset >> 23).toFloat(32) - select(isSubnormal, x.like(23), 0);
  return {((offset & 0x7fffff) + least).bitsAsFloat(),
          select(x == 0, -infinity, select(x < infinity, exponent, x))};
}

Lanes log(Lanes x) { return logarithm(x).natural(); }

Lanes log2(Lanes x) {
  using std::numbers::log2e;
  auto [exponent, head, tail] = logarithm(x);
  return exponent + (head + mulAdd(head, log2e - 1, tail * log2e));
}

Lanes log10(Lanes x) {
  using std::numbers::log10e;
  // So short that its product with an exponent is exact.
  constexpr double high = 0x1.344p-2;
  auto [exponent, head, tail] = logarithm(x);
  Lanes small = mulAdd(exponent, ln2 * log10e - high, mulAdd(head, log10e - 0.5, tail * log10e));
  return mulAdd(exponent, high, mulAdd(head, 0.5, small));
}

Lanes log1p(Lanes x) { return copySign(logarithmOfOnePlus(x).natural(), x); }

Lanes asinh(Lanes x) {
  Lanes a = abs(x), square = a * a;
  return copySign(area(a, a + square / (1 + sqrt(square + 1))), x);
}

Lanes acosh(Lanes x) {
  Lanes t = x - 1;
  return select(x < 1, notANumber, area(x, t + sqrt(mulAdd(t, t, t + t))));
}

Lanes atanh(Lanes x) {
  Lanes a = abs(x);
  return copySign(0.5 * logarithmOfOnePlus((a + a) / (1 - a)).natural(), x);
}

} // namespace keel::jit::formulas
