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

/// The quarter turns in `a`, modulo 4, and the rest, for a whole number of any size. This is Payne
/// and Hanek's reduction: `a` is multiplied by 1 / 2pi piece by piece, and whole turns are dropped.
Lanes::Several reduceLargeAngle(Lanes a) {
  // In a multiple of 2^52, the first 52 bits make only whole turns. All products but the last are
  // exact.
  constexpr double first[] = {0x1.45f306p-3, 0x1.b9391p-28, 0x1.529fc26p-54, 0x1.57d1f534ddc0ep-82};
  constexpr double later[] = {0x1.529fc2p-54, 0x1.d5f47dp-80, 0x1.34ddc0cp-106,
                              0x1.b6295993c439p-134};
  Lanes isHuge = a > 0x1p76;
  auto product = [&](int piece) { return a * select(isHuge, a.like(later[piece]), first[piece]); };
  auto fraction = [](Lanes turns) { return turns - trunc(turns); };
  Lanes high = fraction(product(0)) + fraction(product(1));
  Lanes middle = fraction(product(2)), low = product(3);
  Lanes rounded = mulAdd(high + middle + low, 4, wideRounder);
  Lanes rest = mulAdd(rounded - wideRounder, -0.25, high) + middle + low;
  return {rounded.bits().lowWord(), (rest * (2 * pi)).toFloat(32)};
}

struct Angle {
  Lanes quarters, rest;
};

/// |x| as a number of quarter turns and a rest of at most half of one.
Angle reduceAngle(Lanes x) {
  // The product of the first part of pi / 2 with up to 2^24 quarters is exact.
  constexpr double high = 0x1.921fb54p0, low = 0x1.10b4611a62633p-30;
  Lanes a = abs(x).toFloat(64), rounded = mulAdd(a, 2 / pi, wideRounder);
  Lanes n = rounded - wideRounder, rest = mulAdd(n, -low, mulAdd(n, -high, a));
  Lanes::Several parts = selectRarely(abs(x) > 0x1p24, [&] { return reduceLargeAngle(a); },
                                      {rounded.bits().lowWord(), rest.toFloat(32)});
  return {parts[0], parts[1]};
}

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
  auto [quarters, rest] = reduceAngle(x);
  return flipSign(sine(quarters, rest), x.bits());
}

Lanes cos(Lanes x) {
  auto [quarters, rest] = reduceAngle(x);
  return sine(quarters + 1, rest);
}

Lanes tan(Lanes x) {
  auto [quarters, rest] = reduceAngle(x);
  Lanes t = oddSeries(rest, rest * rest, coefficients::tan);
  return flipSign(select(isOdd(quarters), -1 / t, t), x.bits());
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
