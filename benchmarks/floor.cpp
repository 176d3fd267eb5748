// The floor under the building workloads: MLIR's own OpBuilder. Prints the best time for an op in
// ns.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

#include <chrono>

using namespace mlir;

int main() {
  constexpr int ops = 20'000, repeats = 7;
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    MLIRContext context(MLIRContext::Threading::DISABLED);
    context.loadDialect<arith::ArithDialect>();
    Block block;
    OpBuilder builder(&context);
    builder.setInsertionPointToEnd(&block);
    Location location = builder.getUnknownLoc();
    Value x = block.addArgument(builder.getI32Type(), location), y = x;

    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < ops / 2; ++i)
      y = arith::MulIOp::create(builder, location, arith::AddIOp::create(builder, location, x, y),
                                x);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  llvm::outs() << best.count() / ops << "\n";
}
