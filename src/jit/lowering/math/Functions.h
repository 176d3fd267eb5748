// The mathematical functions on f32, for every argument, with the special cases of C's. They need
// no tables and no fused multiply-add, and no lane looks at another.

#pragma once

#include "jit/lowering/math/Lanes.h"

#include <limits>

namespace keel::jit::formulas {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Adding one of these to an f32 or an f64 rounds it to an integer, which the low bits then hold.
inline constexpr double rounder = 0x1.8p23, wideRounder = 0x1.8p52;

/// log(2) in two positive parts. The first is so short that its product with an exponent is exact.
inline constexpr double ln2High = 0x1.62e4p-1, ln2Low = 0x1.7f7d1cf79abcap-20;

// Exponentials.cpp

Lanes exp(Lanes x);
Lanes exp2(Lanes x);
Lanes expm1(Lanes x);
Lanes sinh(Lanes x);
Lanes cosh(Lanes x);
Lanes tanh(Lanes x);
Lanes erf(Lanes x);
Lanes erfc(Lanes x);
/// 2^x in f64, to 34 bits as far as an f32 reaches.
Lanes wideExp2(Lanes x);

// Logarithms.cpp

Lanes log(Lanes x);
Lanes log2(Lanes x);
Lanes log10(Lanes x);
Lanes log1p(Lanes x);
Lanes asinh(Lanes x);
Lanes acosh(Lanes x);
Lanes atanh(Lanes x);

/// x = mantissa * 2^exponent, with the mantissa between the roots of 1/2 and of 2. Both are f32s.
struct Parts {
  Lanes mantissa, exponent;
};
/// `x` must not be negative. The exponent of 0, an infinity or a NaN is its logarithm.
Parts split(Lanes x);

// Powers.cpp

Lanes rsqrt(Lanes x);
Lanes cbrt(Lanes x);
Lanes pow(Lanes x, Lanes y);
/// `n` is an integer of any width.
Lanes powi(Lanes x, Lanes n);
/// A shorter formula than `pow`, if there is one for `y`.
std::optional<Lanes> powByConstant(Lanes x, double y);
/// x^n by squaring, for integers or floats of any type.
Lanes multiplyOut(Lanes x, uint64_t n);
Lanes fmod(Lanes x, Lanes y);

// Trigonometry.cpp

Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes tan(Lanes x);
Lanes asin(Lanes x);
Lanes acos(Lanes x);
Lanes atan(Lanes x);
Lanes atan2(Lanes y, Lanes x);

} // namespace keel::jit::formulas
