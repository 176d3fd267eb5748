// A residue becomes an i64 from 0 to below its modulus. That has 32 bits, so no product overflows.

#include "Modular/Modular.h"
#include "Modular/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::modular {

#define GEN_PASS_DEF_LOWERMODULAR
#include "Modular/Passes.h.inc"

namespace {

Value constant(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIntOp::create(b, value, /*width=*/64);
}

Value lower(ConstantOp op, ValueRange, ImplicitLocOpBuilder &b) {
  return constant(b, op.getValue().getValue());
}

Value lower(AddOp op, ValueRange operands, ImplicitLocOpBuilder &b) {
  Value sum = arith::AddIOp::create(b, operands[0], operands[1]);
  return arith::RemUIOp::create(b, sum, constant(b, op.getType().getModulus()));
}

Value lower(MulOp op, ValueRange operands, ImplicitLocOpBuilder &b) {
  Value product = arith::MulIOp::create(b, operands[0], operands[1]);
  return arith::RemUIOp::create(b, product, constant(b, op.getType().getModulus()));
}

Value lower(ReduceOp op, ValueRange operands, ImplicitLocOpBuilder &b) {
  Value modulus = constant(b, op.getType().getModulus());
  Value remainder = arith::RemSIOp::create(b, operands[0], modulus);
  return arith::RemUIOp::create(b, arith::AddIOp::create(b, remainder, modulus), modulus);
}

Value lower(LiftOp op, ValueRange operands, ImplicitLocOpBuilder &b) {
  Value residue = operands[0];
  if (op.getRange() == Range::positive)
    return residue;
  int64_t modulus = op.getInput().getType().getModulus();
  Value isHigh =
      arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, residue, constant(b, modulus / 2));
  Value negative = arith::SubIOp::create(b, residue, constant(b, modulus));
  return arith::SelectOp::create(b, isHigh, negative, residue);
}

template <typename Op>
struct Lower : OpConversionPattern<Op> {
  using OpConversionPattern<Op>::OpConversionPattern;

  LogicalResult matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    rewriter.replaceOp(op, lower(op, adaptor.getOperands(), builder));
    return success();
  }
};

struct LowerModularPass : impl::LowerModularBase<LowerModularPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    TypeConverter types;
    types.addConversion([](Type type) { return type; });
    types.addConversion([&](IntType) { return IntegerType::get(context, 64); });

    ConversionTarget target(*context);
    target.addIllegalDialect<ModularDialect>();
    target.addDynamicallyLegalOp<func::FuncOp>(
        [&](func::FuncOp op) { return types.isSignatureLegal(op.getFunctionType()); });
    target.markUnknownOpDynamicallyLegal([&](Operation *op) { return types.isLegal(op); });

    RewritePatternSet patterns(context);
    patterns.add<Lower<AddOp>, Lower<ConstantOp>, Lower<LiftOp>, Lower<MulOp>, Lower<ReduceOp>>(
        types, context);
    populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns, types);
    populateCallOpTypeConversionPattern(patterns, types);
    populateReturnOpTypeConversionPattern(patterns, types);
    if (failed(applyPartialConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::modular
