#include "jit/lowering/Atomics.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using arith::AtomicRMWKind;

namespace keel::jit {
namespace {

bool hasInstruction(memref::AtomicRMWOp atomic) {
  return llvm::is_contained({8U, 16U, 32U, 64U}, widthOf(atomic.getType())) &&
         !llvm::is_contained({AtomicRMWKind::mulf, AtomicRMWKind::muli, AtomicRMWKind::maximumf,
                              AtomicRMWKind::minimumf, AtomicRMWKind::maxnumf,
                              AtomicRMWKind::minnumf},
                             atomic.getKind());
}

void generalize(memref::AtomicRMWOp atomic) {
  ImplicitLocOpBuilder builder(atomic.getLoc(), atomic);
  auto generic =
      memref::GenericAtomicRMWOp::create(builder, atomic.getMemref(), atomic.getIndices());
  builder.setInsertionPointToStart(&generic.getAtomicBody().front());
  Value updated = atomic.getValue();
  if (atomic.getKind() != AtomicRMWKind::assign)
    updated = arith::getReductionOp(atomic.getKind(), builder, atomic.getLoc(),
                                    generic.getCurrentValue(), updated);
  memref::AtomicYieldOp::create(builder, updated);
  atomic->replaceAllUsesWith(generic);
  atomic.erase();
}

/// Makes `value` a `word`, from which its users get the element.
void readFromWord(Calculator &builder, Value value, IntegerType word) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  Type element = value.getType();
  value.setType(word);
  Value bits = widthOf(element) == 1
                   ? builder.compare(Predicate::ne, value, 0)
                   : builder.convert(value, builder.getIntegerType(widthOf(element)));
  Value read = builder.createOrFold<arith::BitcastOp>(element, bits);
  for (OpOperand *use : uses)
    use->set(read);
}

void retype(memref::GenericAtomicRMWOp atomic) {
  Type element = atomic.getType();
  Calculator builder(atomic);
  IntegerType word = builder.getIntegerType(8 * bytesOf(element));
  if (element == word)
    return;
  OpOperand &base = atomic.getMemrefMutable();
  base.set(UnrealizedConversionCastOp::create(builder, atomic.getMemref().getType().clone(word),
                                              base.get())
               .getResult(0));
  builder.setInsertionPointAfter(atomic);
  readFromWord(builder, atomic.getResult(), word);

  Block &body = atomic.getAtomicBody().front();
  builder.setInsertionPointToStart(&body);
  readFromWord(builder, atomic.getCurrentValue(), word);
  builder.setInsertionPoint(body.getTerminator());
  OpOperand &updated = body.getTerminator()->getOpOperand(0);
  Value bits = builder.createOrFold<arith::BitcastOp>(builder.getIntegerType(widthOf(element)),
                                                      updated.get());
  updated.set(bits.getType() == word ? bits : arith::ExtUIOp::create(builder, word, bits));
}

} // namespace

void updateWholeWords(ModuleOp module) {
  for (auto atomic : collect<memref::AtomicRMWOp>(module))
    if (!hasInstruction(atomic))
      generalize(atomic);
  for (auto atomic : collect<memref::GenericAtomicRMWOp>(module))
    retype(atomic);
}

} // namespace keel::jit
