// Formulas are written as C++ expressions on `Lanes`, which build ops of the LLVM dialect. None has
// fast-math flags, so a scalar and each lane of a vector round alike.

#pragma once

#include "mlir/IR/Builders.h"

namespace keel::jit {

/// A scalar or a vector of one dimension: of floats, of signed integers or of conditions.
class Lanes {
public:
  Lanes(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}
  /// A number takes the type of the other operands, of which at least one must have a type.
  Lanes(double number) : number(number) {}

  mlir::Value get() const { return value; }
  /// `other` with the type of this.
  Lanes like(Lanes other) const;

  /// Converts floats or integers to floats of `bits` bits.
  Lanes toFloat(unsigned bits) const;
  /// Converts among floats, or among integers.
  Lanes to(mlir::Type element) const;
  /// The low 32 bits of integers.
  Lanes lowWord() const;
  Lanes bits() const;
  Lanes bitsAsFloat() const;

  friend Lanes operator+(Lanes a, Lanes b);
  friend Lanes operator-(Lanes a, Lanes b);
  friend Lanes operator*(Lanes a, Lanes b);
  friend Lanes operator/(Lanes a, Lanes b);
  friend Lanes operator-(Lanes a);
  friend Lanes operator&(Lanes a, Lanes b);
  friend Lanes operator|(Lanes a, Lanes b);
  friend Lanes operator^(Lanes a, Lanes b);
  friend Lanes operator<<(Lanes a, Lanes b);
  friend Lanes operator>>(Lanes a, Lanes b);
  friend Lanes operator!(Lanes a);
  friend Lanes operator<(Lanes a, Lanes b);
  friend Lanes operator>(Lanes a, Lanes b) { return b < a; }
  friend Lanes operator==(Lanes a, Lanes b);
  friend Lanes operator!=(Lanes a, Lanes b) { return !(a == b); }

  friend Lanes select(Lanes condition, Lanes a, Lanes b);
  /// a * b + c, rounded once where the processor can. No formula may rely on that.
  friend Lanes mulAdd(Lanes a, Lanes b, Lanes c);
  friend Lanes abs(Lanes a);
  friend Lanes sqrt(Lanes a);
  friend Lanes trunc(Lanes a);
  friend Lanes copySign(Lanes magnitude, Lanes sign);
  /// The C library's.
  friend Lanes callFmod(Lanes a, Lanes b);

  using Several = llvm::SmallVector<Lanes, 2>;
  /// `rare()` in the lanes where `isRare` holds, and `usual` in the others. The code of `rare` runs
  /// only if there is such a lane.
  friend Several selectRarely(Lanes isRare, llvm::function_ref<Several()> rare, Several usual);

private:
  template <typename Op, typename... Operands>
  static Lanes create(Operands... operands);
  template <typename FloatOp, typename IntegerOp>
  static Lanes createEither(Lanes a, Lanes b);
  template <typename Op>
  Lanes convert(mlir::Type element) const;
  static Lanes typedOneOf(std::initializer_list<Lanes> operands);
  mlir::Type element() const;

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  double number = 0;
};

/// These keep a NaN in `x`.
inline Lanes atMost(Lanes x, Lanes limit) { return select(x > limit, limit, x); }
inline Lanes atLeast(Lanes x, Lanes limit) { return select(x < limit, limit, x); }
inline Lanes clamp(Lanes x, Lanes low, Lanes high) { return atMost(atLeast(x, low), high); }

/// Holds for -0 too.
inline Lanes hasSignBit(Lanes x) { return x.bits() < 0; }

/// The coefficients start with the constant term.
Lanes polynomial(Lanes x, llvm::ArrayRef<double> coefficients);

} // namespace keel::jit
