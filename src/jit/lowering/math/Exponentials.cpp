#include "jit/lowering/math/Coefficients.h"
#include "jit/lowering/math/Functions.h"

#include <numbers>

namespace keel::jit::formulas {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

constexpr int bias = 127;

/// An argument as n steps and a rest of at most half a step.
struct Reduced {
  /// n plus the offset that was asked for, in the place of an f32's exponent.
  Lanes exponent;
  Lanes rest;
};

/// In steps of log(2).
Reduced reduce(Lanes x, int offset) {
  Lanes rounded = mulAdd(x, log2e, rounder + offset), n = rounded - (rounder + offset);
  return {rounded.bits() << 23, mulAdd(n, -ln2Low, mulAdd(n, -ln2High, x))};
}

/// x * 2^n, with `exponent` made from n + 2 * bias. In two factors, since 2^n alone may be out of
/// range. n has the sign of `direction` and lies within ±190.
Lanes scale(Lanes x, Lanes exponent, Lanes direction) {
  Lanes last = select(hasSignBit(direction), x.like(0x1p-64), 0x1p64);
  return x * (exponent - last.bits()).bitsAsFloat() * last;
}

/// exp(x) * 2^shift
Lanes shiftedExp(Lanes x, int shift) {
  auto [exponent, r] = reduce(clamp(x, -128, 128), 2 * bias + shift);
  return scale(mulAdd(mulAdd(polynomial(r, coefficients::expm1), r, 1), r, 1), exponent, x);
}

} // namespace

Lanes exp(Lanes x) { return shiftedExp(x, 0); }

Lanes exp2(Lanes x) {
  Lanes bounded = clamp(x, -180, 180), rounded = bounded + (rounder + 2 * bias);
  Lanes r = bounded - (rounded - (rounder + 2 * bias));
  return scale(mulAdd(polynomial(r, coefficients::exp2), r, 1), rounded.bits() << 23, x);
}

Lanes wideExp2(Lanes x) {
  Lanes bounded = clamp(x, -200, 200), rounded = bounded + (wideRounder + 1023);
  Lanes r = bounded - (rounded - (wideRounder + 1023));
  return mulAdd(polynomial(r, coefficients::wideExp2), r, 1) * (rounded.bits() << 52).bitsAsFloat();
}

Lanes expm1(Lanes x) {
  // In halves, since 2^128 is out of range.
  auto [exponent, r] = reduce(clamp(x, -20, 89), bias - 1);
  Lanes power = exponent.bitsAsFloat();
  Lanes half = mulAdd(mulAdd(polynomial(r, coefficients::expm1), r * r, r), power, power - 0.5);
  return select(abs(x) < 0x1p-25, x, half + half);
}

Lanes sinh(Lanes x) {
  Lanes a = abs(x), half = shiftedExp(a, -1), square = a * a;
  Lanes small = mulAdd(polynomial(square, coefficients::sinh) * square, a, a);
  return copySign(select(a < 1, small, half - 0.25 / half), x);
}

Lanes cosh(Lanes x) {
  Lanes half = shiftedExp(abs(x), -1);
  return half + 0.25 / half;
}

/// h / (h + 1) with h = (exp(2x) - 1) / 2. The larger h is, the less its error matters.
Lanes tanh(Lanes x) {
  Lanes a = atMost(abs(x), 10), rounded = mulAdd(a, 2 * log2e, rounder + bias);
  Lanes r = mulAdd(rounded - (rounder + bias), -ln2 / 2, a);
  Lanes power = (rounded.bits() << 23).bitsAsFloat();
  // The polynomial takes longest, so all else is ready for it.
  Lanes scaled = r * power, rest = mulAdd(power, 0.5, -0.5) + scaled;
  Lanes h = mulAdd(polynomial(r, coefficients::tanh), r * scaled, rest);
  return copySign(h / (h + 1), x);
}

/// 1 - (1 - u / 8)^8, where u is nearly a polynomial. Each squaring is rearranged so that nothing
/// cancels.
Lanes erf(Lanes x) {
  Lanes a = atMost(abs(x), 4), u = mulAdd(polynomial(a, coefficients::erf), a, a);
  for (double divisor : {16, 8, 4})
    u = mulAdd(u * (-1 / divisor), u, u);
  return copySign(u, x);
}

Lanes erfc(Lanes x) {
  Lanes a = atMost(abs(x), 10.1).toFloat(64), t = 1 / (a + 3);
  Lanes tail = (wideExp2(a * a * -log2e) * t * polynomial(t, coefficients::erfc)).toFloat(32);
  return select(x < 0, 2 - tail, tail);
}

} // namespace keel::jit::formulas
