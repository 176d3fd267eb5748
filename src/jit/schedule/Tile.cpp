#include "jit/schedule/Tile.h"

#include "jit/lowering/Checker.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// The last value in the step that depends on `read` alone.
Value lastOfItsOwn(const Body &step, const Read &read) {
  Value value = read.value;
  while (value.hasOneUse()) {
    Operation *user = *value.user_begin();
    auto isOwn = [&](Value operand) {
      return operand == value || operand.getParentBlock() != step.ops;
    };
    if (user->getNumResults() != 1 || !llvm::all_of(user->getOperands(), isOwn) ||
        !Nest::hasVectorForm(user->getResult(0).getType()))
      break;
    value = user->getResult(0);
  }
  return value;
}

/// Whether the step adds to an i32 the product of two numbers that fit an i16.
bool multipliesPairs(const Nest &nest) {
  auto isWidened = [](Value value) {
    Operation *op = value.getDefiningOp();
    unsigned bits = isa_and_present<arith::ExtSIOp>(op)   ? 16
                    : isa_and_present<arith::ExtUIOp>(op) ? 8
                                                          : 0;
    return bits != 0 && isa<BlockArgument>(op->getOperand(0)) &&
           widthOf(op->getOperand(0).getType()) <= bits;
  };
  auto sum = nest.step.results.front().getDefiningOp<arith::AddIOp>();
  if (nest.target.pairwiseProduct.empty() || !sum || !sum.getType().isInteger(32) ||
      !nest.combiners())
    return false;
  Value term = sum.getLhs() == nest.step.running.front() ? sum.getRhs() : sum.getLhs();
  auto product = term.getDefiningOp<arith::MulIOp>();
  return product && llvm::all_of(product->getOperands(), isWidened) &&
         llvm::all_of(nest.step.reads, [&](const Read &read) {
           return llvm::is_contained(product->getOperands(), lastOfItsOwn(nest.step, read));
         });
}

} // namespace

Tile::Tile(KernelBuilder &builder, const Nest &nest, const Contraction &contraction)
    : builder(builder), nest(nest), a(nest.step.reads[1 - contraction.packed]),
      b(nest.step.reads[contraction.packed]), vectors(contraction.vectors),
      lanes(contraction.lanes), inPairs(multipliesPairs(nest)),
      converted(lastOfItsOwn(nest.step, a)) {}

Type Tile::convertedType() const { return inPairs ? builder.getI16Type() : converted.getType(); }

Value Tile::convert(Value elements, int64_t count) {
  if (inPairs)
    return toHalfWords(a, elements);
  IRMapping values;
  values.map(a.value, elements);
  builder.compute(nest.step, values, count);
  return values.lookup(converted);
}

Value Tile::toHalfWords(const Read &read, Value elements) {
  Type wide = builder.getI16Type();
  if (auto vector = dyn_cast<VectorType>(elements.getType()))
    wide = vector.clone(wide);
  if (elements.getType() == wide)
    return elements;
  if (isa<arith::ExtSIOp>(*read.value.user_begin()))
    return arith::ExtSIOp::create(builder, wide, elements);
  return arith::ExtUIOp::create(builder, wide, elements);
}

Values Tile::step(ArrayRef<Pointer> rows, Pointer line, Values running) {
  if (inPairs)
    return stepPair(rows, line, std::move(running));
  SmallVector<IRMapping> columns(vectors);
  for (auto [position, values] : llvm::enumerate(columns)) {
    values.map(b.value, builder.load(builder.advance(line, position * lanes), lanes));
    builder.compute(nest.step, values, lanes);
  }
  Value *total = running.begin();
  for (Pointer row : rows) {
    Value element = builder.broadcast(builder.load(row, 1), lanes);
    for (IRMapping values : columns) {
      values.map(converted, element);
      values.map(nest.step.running.front(), *total);
      builder.compute(nest.step, values, lanes);
      *total++ = builder.broadcast(values.lookupOrDefault(nest.step.results.front()), lanes);
    }
  }
  return running;
}

Values Tile::stepPair(ArrayRef<Pointer> rows, Pointer line, Values running) {
  SmallVector<int64_t> interleaved;
  for (int64_t lane : llvm::seq(lanes))
    interleaved.append({lane, lanes + lane});
  auto columns = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t position) {
    Value even = builder.load(builder.advance(line, position * lanes), lanes);
    Value odd = builder.load(builder.advance(line, (vectors + position) * lanes), lanes);
    return toHalfWords(b, vector::ShuffleOp::create(builder, even, odd, interleaved));
  });
  StringAttr intrinsic = builder.getStringAttr(nest.target.pairwiseProduct);
  Value *total = running.begin();
  for (Pointer row : rows) {
    Value pair = LLVM::LoadOp::create(builder, builder.getI32Type(), row.address, /*alignment=*/2);
    pair = vector::BitCastOp::create(builder, columns.front().getType(),
                                     builder.broadcast(pair, lanes));
    for (Value column : columns) {
      auto products = LLVM::CallIntrinsicOp::create(builder, total->getType(), intrinsic,
                                                    ValueRange{pair, column});
      *total = arith::AddIOp::create(builder, *total, products.getResult(0));
      ++total;
    }
  }
  return running;
}

} // namespace keel::jit
