// What compiled code gets from MLIR's runner libraries inside Python.

#include "Runtime.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// LLVM's code generator calls these, and libgcc has had them only since GCC 13.

__bf16 __truncsfbf2(float number) {
  uint32_t bits = __builtin_bit_cast(uint32_t, number);
  uint16_t rounded = isnan(number) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return __builtin_bit_cast(__bf16, rounded);
}

__bf16 __truncdfbf2(double number) {
  // Rounding to an odd float first keeps the second rounding from seeing a false tie.
  float narrow = number;
  uint32_t bits = __builtin_bit_cast(uint32_t, narrow);
  if (narrow != number && !isnan(number))
    bits = (bits - (fabs(narrow) > fabs(number))) | 1;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}

// For vector.print.

/// A cast would tie every object to a helper that libgcc has had only since GCC 12.
static float widen(uint16_t half) {
  int exponent = half >> 10 & 31, fraction = half & 1023;
  float size = exponent == 0   ? fraction * 0x1p-24f
               : exponent < 31 ? (1024 + fraction) * 0x1p-25f * (1 << exponent)
               : fraction      ? NAN
                               : INFINITY;
  return half >> 15 ? -size : size;
}

#define PRINTER(name, parameter, ...)                                                              \
  void name(parameter) ABI(#name);                                                                 \
  void name(parameter) { printf(__VA_ARGS__); }

PRINTER(printI64, int64_t value, "%" PRId64, value)
PRINTER(printU64, uint64_t value, "%" PRIu64, value)
PRINTER(printF16, uint16_t bits, "%g", widen(bits))
PRINTER(printBF16, uint16_t bits, "%g", __builtin_bit_cast(float, (uint32_t)bits << 16))
PRINTER(printF32, float value, "%g", value)
PRINTER(printF64, double value, "%g", value)
PRINTER(printString, const char *text, "%s", text)
PRINTER(printOpen, void, "( ")
PRINTER(printClose, void, " )")
PRINTER(printComma, void, ", ")
PRINTER(printNewline, void, "\n")
