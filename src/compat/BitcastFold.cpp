// The folder of arith.bitcast takes any constant for a number, though a dialect's constant may hold
// any attribute. The linker sends its calls here.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using arith::BitcastOp;

#define KEEL_BITCAST_FOLD                                                                          \
  "_ZN4mlir5arith9BitcastOp4foldENS0_23BitcastOpGenericAdaptorIN4llvm8ArrayRefINS_9AttributeEEEEE"

namespace keel {

OpFoldResult foldAnyBitcast(BitcastOp *op,
                            BitcastOp::FoldAdaptor constants) asm("__real_" KEEL_BITCAST_FOLD);
OpFoldResult foldBitcastOfNumber(BitcastOp *op,
                                 BitcastOp::FoldAdaptor constants) asm("__wrap_" KEEL_BITCAST_FOLD);

OpFoldResult foldBitcastOfNumber(BitcastOp *op, BitcastOp::FoldAdaptor constants) {
  bool isNumber = isa_and_present<IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr, ub::PoisonAttr>(
      constants.getIn());
  return isNumber ? foldAnyBitcast(op, constants) : OpFoldResult();
}

} // namespace keel
