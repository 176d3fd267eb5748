#include "compat/LinalgRegionBuilders.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;
using namespace mlir::linalg;

static_assert(LLVM_VERSION_MAJOR == 22,
              "see whether linalg's region builders check their arguments by now");

namespace keel {

template <typename... Ops>
static unsigned regionArgumentCount(Operation *op) {
  unsigned count = 0;
  auto consider = [&]<typename Op>() {
    if constexpr (requires { Op::getNumRegionArgs(); })
      count = isa<Op>(op) ? Op::getNumRegionArgs() : count;
  };
  (consider.template operator()<Ops>(), ...);
  return count;
}

unsigned expectedOperandCount(Operation *op) {
  if (isa<TransposeOp, BroadcastOp>(op))
    return 2;
  if (auto elementwise = dyn_cast<ElementwiseOp>(op)) {
    auto kind = static_cast<ElementwiseCaseLimits>(elementwise.getKind());
    if (kind < ElementwiseCaseLimits::LastUnary)
      return 2;
    return kind < ElementwiseCaseLimits::LastBinary ? 3 : 4;
  }
  return regionArgumentCount<
#define GET_OP_LIST
#include "mlir/Dialect/Linalg/IR/LinalgStructuredOps.cpp.inc"
      >(op);
}

std::string checkedTwinOf(Operation *op) {
  if (isa<MatmulOp, BatchMatmulOp, BatchReduceMatmulOp, ContractOp>(op))
    return DotOp::getOperationName().str();
  auto elementwise = dyn_cast<ElementwiseOp>(op);
  if (!elementwise)
    return {};
  StringRef kind = stringifyElementwiseKind(elementwise.getKind());
  if (kind.ends_with("_unsigned"))
    return DivUnsignedOp::getOperationName().str();
  return ("linalg." + kind.split("_signed").first).str();
}

bool castsComplexIntegers(TypeRange types) {
  return !llvm::all_equal(types) && llvm::any_of(types, [](Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    return complex && !isa<FloatType>(complex.getElementType());
  });
}

} // namespace keel
