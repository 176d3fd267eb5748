#include "compat/Miscompiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace keel {

void switchOnWholeIndices(Operation *root) {
  root->walk([](scf::IndexSwitchOp choice) {
    ImplicitLocOpBuilder builder(choice.getLoc(), choice);
    auto number = [&](int64_t value) { return arith::ConstantIndexOp::create(builder, value); };
    ArrayRef<int64_t> cases = choice.getCases();
    // Small cases keep their jump table: any other index becomes one that matches none of them.
    if (llvm::all_of(cases, [](int64_t value) { return value >= 0 && value < INT32_MAX; }))
      return choice.getArgMutable().set(
          arith::MinUIOp::create(builder, choice.getArg(), number(INT32_MAX)));
    Value position = number(-1);
    for (auto [index, value] : llvm::enumerate(cases)) {
      Value matches =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, choice.getArg(), number(value));
      position = arith::SelectOp::create(builder, matches, number(index), position);
    }
    choice.getArgMutable().set(position);
    choice.setCases(llvm::to_vector(llvm::seq<int64_t>(choice.getNumCases())));
  });
}

} // namespace keel
