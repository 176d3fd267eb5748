#include "jit/lowering/math/Coefficients.h"
#include "jit/lowering/math/Functions.h"

#include <cmath>

namespace keel::jit::formulas {
namespace {

/// |x|^y for an f64 `y`, and a NaN for 0^0 and the like. The logarithm is taken in f64, since `y`
/// magnifies its error. So a power that an f32 can hold comes out exactly.
Lanes powerOfMagnitude(Lanes x, Lanes y) {
  auto [mantissa, exponent] = split(abs(x));
  Lanes f = (mantissa - 1).toFloat(64);
  Lanes logarithm = mulAdd(polynomial(f, coefficients::wideLog2), f, exponent.toFloat(64));
  return wideExp2(y * logarithm).toFloat(32);
}

} // namespace

Lanes rsqrt(Lanes x) { return 1 / sqrt(x); }

Lanes cbrt(Lanes x) {
  auto [mantissa, exponent] = split(abs(x));
  Lanes rounded = mulAdd(exponent, 1.0 / 3, rounder + 127);
  Lanes left = mulAdd(rounded - (rounder + 127), -3, exponent);
  Lanes cube = mantissa * ((left + (rounder + 127)).bits() << 23).bitsAsFloat();
  // A guess of 12 bits has an exact square. The root is guess * (1 - u)^(-1/3).
  Lanes guess = (polynomial(cube, coefficients::cbrt).bits() & -(1 << 12)).bitsAsFloat();
  Lanes u = mulAdd(guess * guess, -guess, cube) / cube;
  Lanes root = mulAdd(guess * u, polynomial(u, {1.0 / 3, 2.0 / 9, 14.0 / 81}), guess);
  return select(abs(exponent) < infinity, copySign(root * (rounded.bits() << 23).bitsAsFloat(), x),
                x);
}

Lanes pow(Lanes x, Lanes y) {
  Lanes magnitude = powerOfMagnitude(x, y.toFloat(64));
  auto withSpecialCases = [&]() -> Lanes::Several {
    Lanes isOne = (y == 0) | (x == 1) | ((x == -1) & (abs(y) == infinity));
    Lanes isWhole = trunc(y) == y, half = y * 0.5;
    Lanes power = select(isWhole & (trunc(half) != half), copySign(magnitude, x), magnitude);
    return {select(isOne, 1, select((x < 0) & (x > -infinity) & !isWhole, notANumber, power))};
  };
  return selectRarely(hasSignBit(x) | (magnitude != magnitude), withSpecialCases, {magnitude})[0];
}

Lanes powi(Lanes x, Lanes n) {
  Lanes magnitude = powerOfMagnitude(x, n.toFloat(64));
  return select(n == 0, 1, select((n & 1) == 0, magnitude, copySign(magnitude, x)));
}

std::optional<Lanes> powByConstant(Lanes x, double y) {
  if (std::abs(y) == 0.5) {
    // Unlike a square root, a power makes nothing negative of -0 and no NaN of -infinity.
    Lanes root = select(x == -infinity, infinity, abs(sqrt(x)));
    return y > 0 ? root : 1 / root;
  }
  if (y != std::trunc(y) || std::abs(y) > 1024)
    return std::nullopt;
  // In f32, more than two roundings would add up, and a reciprocal would miss subnormal results.
  Lanes power = multiplyOut(y >= -1 && y <= 3 ? x : x.toFloat(64), uint64_t(std::abs(y)));
  return (y < 0 ? 1 / power : power).toFloat(32);
}

Lanes multiplyOut(Lanes x, uint64_t n) {
  std::optional<Lanes> product;
  for (; n != 0; n /= 2) {
    if (n % 2 != 0)
      product = product ? *product * x : x;
    if (n > 1)
      x = x * x;
  }
  return product ? *product : x.like(1);
}

/// Exact in f64 while the quotient has at most 28 bits.
Lanes fmod(Lanes x, Lanes y) {
  Lanes dividend = x.toFloat(64), divisor = y.toFloat(64);
  Lanes rest = mulAdd(trunc(dividend / divisor), -divisor, dividend).toFloat(32);
  return selectRarely((abs(x) > abs(y) * 0x1p28) | (abs(y) == infinity),
                      [&] { return Lanes::Several{callFmod(x, y)}; }, {copySign(rest, x)})[0];
}

} // namespace keel::jit::formulas
