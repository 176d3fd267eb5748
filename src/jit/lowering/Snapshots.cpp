#include "jit/lowering/Snapshots.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using bufferization::ToTensorOp;

namespace keel::jit {
namespace {

bool mayChangeBuffer(Operation *op) {
  // These let the bufferization write to a memref.
  if (auto tensor = dyn_cast<ToTensorOp>(op))
    return tensor.getRestrict() && tensor.getWritable();
  if (isa<bufferization::ToBufferOp>(op))
    return true;
  if (isa<MemoryEffectOpInterface>(op))
    return hasEffect<MemoryEffects::Write, MemoryEffects::Free>(op);
  return !isa<FunctionOpInterface>(op) && !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
}

/// A buffer of the rank and sizes of `source`, in which it lies in row-major order.
Value allocateLikeUnranked(Checker &builder, Value source) {
  Type element = getElementTypeOrSelf(source);
  Value rank = builder.rankOf(source), one = builder.index(1);
  Value shape = memref::AllocOp::create(
      builder, MemRefType::get({ShapedType::kDynamic}, builder.getIndexType()), rank);
  auto noteSize = [&](OpBuilder &body, Location at, Value position, ValueRange count) {
    Value size = memref::DimOp::create(body, at, source, position);
    memref::StoreOp::create(body, at, size, shape, position);
    scf::YieldOp::create(body, at, arith::MulIOp::create(body, at, count[0], size).getResult());
  };
  auto count = scf::ForOp::create(builder, builder.index(0), rank, one, one, noteSize);
  Value flat = memref::AllocOp::create(builder, MemRefType::get({ShapedType::kDynamic}, element),
                                       count.getResults());
  return memref::ReshapeOp::create(builder, source.getType(), flat, shape);
}

Value copyOf(Checker &builder, Value source) {
  Value copy;
  if (auto type = dyn_cast<MemRefType>(source.getType()))
    copy = memref::AllocOp::create(
        builder, memref::getMixedSizes(builder, builder.getLoc(), source), type.getElementType());
  else
    copy = allocateLikeUnranked(builder, source);
  memref::CopyOp::create(builder, source, copy);
  return copy;
}

} // namespace

bool mayChangeBuffers(ModuleOp module) { return llvm::any_of(collect(module), mayChangeBuffer); }

void snapshotBuffers(ModuleOp module) {
  SmallVector<ToTensorOp> tensors = collect<ToTensorOp>(module);
  llvm::erase_if(tensors, [](ToTensorOp tensor) { return tensor.getRestrict(); });
  bool needsCopies = !tensors.empty() && mayChangeBuffers(module);
  for (ToTensorOp tensor : tensors) {
    Checks none;
    Checker builder(tensor, none);
    if (needsCopies)
      tensor.getBufferMutable().set(copyOf(builder, tensor.getBuffer()));
    tensor.setRestrict(true);
    tensor.setWritable(needsCopies);
  }
}

} // namespace keel::jit
