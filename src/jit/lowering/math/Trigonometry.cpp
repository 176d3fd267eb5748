#include "jit/lowering/math/Coefficients.h"
#include "jit/lowering/math/Functions.h"

#include <numbers>

namespace keel::jit::formulas {
namespace {

using std::numbers::pi;

/// x + x^3 P(x^2)
Lanes oddSeries(Lanes x, Lanes square, llvm::ArrayRef<double> coefficients) {
  return mulAdd(polynomial(square, coefficients), square * x, x);
}

/// |x| as a number of quarter turns and a rest of at most half of one.
struct Angle {
  explicit Angle(Lanes x) : isTooLarge(abs(x) > 0x1p24) {
    // The product of the first part of pi / 2 with up to 2^24 turns is exact.
    constexpr double high = 0x1.921fb54p0, low = 0x1.10b4611a62633p-30;
    Lanes a = abs(x).toFloat(64), rounded = mulAdd(a, 2 / pi, wideRounder);
    Lanes n = rounded - wideRounder;
    quarters = rounded.bits().lowWord();
    rest = mulAdd(n, -low, mulAdd(n, -high, a)).toFloat(32);
  }

  Lanes isTooLarge, quarters = 0, rest = 0;
};

/// Negates `x` where the highest bit of `bits` is set.
Lanes flipSign(Lanes x, Lanes bits) { return (x.bits() ^ (bits & INT32_MIN)).bitsAsFloat(); }

Lanes isOdd(Lanes n) { return (n << 31) < 0; }

Lanes sine(Lanes quarters, Lanes rest) {
  Lanes square = rest * rest;
  Lanes cosine = mulAdd(polynomial(square, coefficients::cos), square, 1);
  return flipSign(select(isOdd(quarters), cosine, oddSeries(rest, square, coefficients::sin)),
                  quarters << 30);
}

/// angle - x, with the part of `angle` that an f32 does not hold.
Lanes subtractFrom(double angle, Lanes x) {
  double high = float(angle);
  return high - (x - (angle - high));
}

/// asin(a) up to 1/2, and acos(a) above.
Lanes smallerArc(Lanes a) {
  Lanes isLarge = a > 0.5, square = select(isLarge, mulAdd(a, -0.5, 0.5), a * a);
  Lanes arc = oddSeries(select(isLarge, sqrt(square), a), square, coefficients::asin);
  return select(isLarge, arc + arc, arc);
}

/// atan(ratio), or atan(1 / ratio) where `isSteep`. The ratio is at most 1.
Lanes slopeAngle(Lanes ratio, Lanes isSteep) {
  Lanes angle = oddSeries(ratio, ratio * ratio, coefficients::atan);
  return select(isSteep, subtractFrom(pi / 2, angle), angle);
}

} // namespace

Lanes sin(Lanes x) {
  Angle angle(x);
  return flipSign(sine(angle.quarters, angle.rest), x.bits())
      .unless(angle.isTooLarge, Lanes::Libm::Sin, x);
}

Lanes cos(Lanes x) {
  Angle angle(x);
  return sine(angle.quarters + 1, angle.rest).unless(angle.isTooLarge, Lanes::Libm::Cos, x);
}

Lanes tan(Lanes x) {
  Angle angle(x);
  Lanes t = oddSeries(angle.rest, angle.rest * angle.rest, coefficients::tan);
  return flipSign(select(isOdd(angle.quarters), -1 / t, t), x.bits())
      .unless(angle.isTooLarge, Lanes::Libm::Tan, x);
}

Lanes asin(Lanes x) {
  Lanes a = abs(x), arc = smallerArc(a);
  return copySign(select(a > 0.5, subtractFrom(pi / 2, arc), arc), x);
}

Lanes acos(Lanes x) {
  Lanes a = abs(x), arc = smallerArc(a);
  return select(a > 0.5, select(x < 0, subtractFrom(pi, arc), arc),
                subtractFrom(pi / 2, copySign(arc, x)));
}

Lanes atan(Lanes x) {
  Lanes a = abs(x), isSteep = a > 1;
  return copySign(slopeAngle(select(isSteep, 1 / a, a), isSteep), x);
}

Lanes atan2(Lanes y, Lanes x) {
  Lanes rise = abs(y), run = abs(x), isSteep = rise > run;
  Lanes ratio = select(isSteep, run, rise) / select(isSteep, rise, run);
  // Two zeros and two infinities have no quotient.
  Lanes angle = slopeAngle(select(rise == run, select(run == 0, run, 1), ratio), isSteep);
  return copySign(select(hasSignBit(x), subtractFrom(pi, angle), angle), y);
}

} // namespace keel::jit::formulas
