// What checks are built from.

#pragma once

#include "jit/lowering/Checks.h"
#include "jit/lowering/Origin.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace keel::jit {

using Predicate = mlir::arith::CmpIPredicate;

/// No size in bytes may exceed this, so that the sum of two cannot overflow.
inline constexpr int64_t maxBytes = (int64_t(1) << 62) - 1;

unsigned widthOf(mlir::Type scalar);

/// The distance between two elements of a buffer.
int64_t bytesOf(mlir::Type element);

/// Integer arithmetic that folds as it is built.
class Calculator : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;

  /// Inserts before `op`.
  explicit Calculator(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value index(int64_t number);
  Value index(mlir::OpFoldResult number);
  /// A constant of the type of `like`, which may be a vector.
  Value constant(Value like, const llvm::APInt &number);
  Value constant(Value like, int64_t number);
  Value truth(bool value);

  /// As an i128, in which a product of two indices cannot overflow.
  Value wide(Value integer) { return convert(integer, getIntegerType(128)); }
  Value wide(int64_t number) { return wide(index(number)); }
  /// Extends the sign, or truncates.
  Value convert(Value integer, mlir::Type type);

  Value add(Value a, Value b) { return createOrFold<mlir::arith::AddIOp>(a, b); }
  Value subtract(Value a, Value b) { return createOrFold<mlir::arith::SubIOp>(a, b); }
  Value multiply(Value a, Value b) { return createOrFold<mlir::arith::MulIOp>(a, b); }
  Value min(Value a, Value b) { return createOrFold<mlir::arith::MinSIOp>(a, b); }
  Value max(Value a, Value b) { return createOrFold<mlir::arith::MaxSIOp>(a, b); }
  Value both(Value a, Value b) { return createOrFold<mlir::arith::AndIOp>(a, b); }
  /// hoistChecks() tries to prove `usual`.
  Value either(Value rare, Value usual) { return createOrFold<mlir::arith::OrIOp>(rare, usual); }
  Value negate(Value a) { return createOrFold<mlir::arith::XOrIOp>(a, truth(true)); }
  Value select(Value condition, Value a, Value b) {
    return createOrFold<mlir::arith::SelectOp>(condition, a, b);
  }
  Value compare(Predicate predicate, Value a, Value b) {
    return createOrFold<mlir::arith::CmpIOp>(predicate, a, b);
  }
  Value compare(Predicate predicate, Value a, int64_t b) {
    return compare(predicate, a, constant(a, b));
  }
  /// The product of indices read as unsigned, or `maxBytes` + 1 if it is larger.
  Value product(mlir::ValueRange factors);
};

/// Inserts checks before one op.
class Checker : public Calculator {
public:
  Checker(mlir::Operation *op, Checks &checks);

  /// `condition` may be a vector, all of which must hold.
  void require(Value condition, Check check, mlir::ValueRange values = {});
  /// The message is `problem` and the place.
  void require(Value condition, Check::Kind kind, const llvm::Twine &problem);

  Value rankOf(Value shaped);
  Value dimension(Value shaped, Value position);
  Value dimension(Value shaped, int64_t position) { return dimension(shaped, index(position)); }
  llvm::SmallVector<Value> shapeOf(Value ranked);
  llvm::SmallVector<Value> stridesOf(Value rankedMemRef);
  Value isEmpty(mlir::ValueRange sizes);

  /// The pointer that the offset and strides of `memref` count from.
  Value baseOf(Value memref);
  /// The address of the element whose indices are all 0.
  Value addressOf(Value ranked);
  /// The addresses of the first byte of `memref` and of the one after its last; 0 if it is empty.
  std::pair<Value, Value> spanOf(Value memref);

  /// Calls a function of the runtime that gives an index. A memref is passed as a `buffer`.
  Value ask(llvm::StringRef function, mlir::ValueRange arguments);

protected:
  mlir::Operation *op;

private:
  mlir::Operation *call(llvm::StringRef function, mlir::ValueRange arguments,
                        mlir::TypeRange results);

  Checks &checks;
};

} // namespace keel::jit
