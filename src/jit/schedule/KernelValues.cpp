// What a kernel does inside its loops: addresses, loads and stores, and bodies on vectors.

#include "jit/lowering/Checker.h"
#include "jit/schedule/Kernel.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace keel::jit {
namespace {

Type withLanes(Type element, int64_t lanes) {
  return lanes == 1 ? element : VectorType::get(lanes, element);
}

/// What stands for an `element` in memory.
Type storedType(Type element) {
  MLIRContext *context = element.getContext();
  if (auto complex = dyn_cast<ComplexType>(element))
    return LLVM::LLVMStructType::getLiteral(context,
                                            {complex.getElementType(), complex.getElementType()});
  return element.isIntOrIndex() ? IntegerType::get(context, 8 * bytesOf(element)) : element;
}

Value reinterpret(ImplicitLocOpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!isa<MemRefType>(value.getType()) &&
      (getElementTypeOrSelf(value).isIndex() || getElementTypeOrSelf(type).isIndex()))
    return arith::IndexCastOp::create(builder, type, value);
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

Value alignedPointerOf(ImplicitLocOpBuilder &builder, Value memref) {
  // The fields have the same types whatever the elements are.
  MLIRContext *context = builder.getContext();
  Type pointer = LLVM::LLVMPointerType::get(context), index = builder.getI64Type();
  SmallVector<Type> fields = {pointer, pointer, index};
  if (int64_t rank = cast<MemRefType>(memref.getType()).getRank())
    fields.append(2, LLVM::LLVMArrayType::get(index, rank));
  return MemRefDescriptor(
             reinterpret(builder, memref, LLVM::LLVMStructType::getLiteral(context, fields)))
      .alignedPtr(builder, builder.getLoc());
}

} // namespace

Value KernelBuilder::hide(Value value) {
  Type type = value.getType();
  value = reinterpret(*this, value, storedType(type));
  auto identity = LLVM::InlineAsmOp::create(
      *this, value.getType(), value, /*asm_string=*/"", "=r,0", /*has_side_effects=*/false,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  return reinterpret(*this, identity.getRes(), type);
}

Pointer KernelBuilder::scratch(Type element, const Index &count) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry);
  int64_t bytes = bytesOf(element);
  if (count.known() && *count.known() <= maxAllocaBytes / bytes) {
    Type array = LLVM::LLVMArrayType::get(storedType(element), *count.known());
    Value one = LLVM::ConstantOp::create(*this, getI64IntegerAttr(1));
    return {LLVM::AllocaOp::create(*this, getType<LLVM::LLVMPointerType>(), array, one,
                                   constantAlignment),
            element};
  }
  buffers.push_back(memref::AllocOp::create(*this, MemRefType::get(ShapedType::kDynamic, element),
                                            ValueRange(count.materialize(*this)),
                                            getI64IntegerAttr(constantAlignment)));
  return {alignedPointerOf(*this, buffers.back()), element};
}

Pointer KernelBuilder::advance(Pointer pointer, const Index &elements) {
  if (elements.is(0))
    return pointer;
  Value offset = createOrFold<arith::IndexCastOp>(getI64Type(), elements.materialize(*this));
  return {LLVM::GEPOp::create(*this, pointer.address.getType(), storedType(pointer.element),
                              pointer.address, offset),
          pointer.element};
}

Value KernelBuilder::baseOf(const Access &access) {
  for (auto &[other, base] : bases)
    if (other.root == access.root && other.offset == access.offset)
      return base;
  InsertionGuard guard(*this);
  restoreInsertionPoint(caller.saveInsertionPoint());
  Pointer base =
      advance({alignedPointerOf(*this, access.root), access.element}, index(access.offset));
  return bases.emplace_back(access, base.address).second;
}

Index KernelBuilder::offsetOf(const Access &access, const Point &point) {
  Index offset;
  for (auto [counter, stride] : llvm::zip(point, access.strides))
    if (!counter.is(0) && stride != 0)
      offset = offset + counter * index(stride);
  return offset;
}

Pointer KernelBuilder::locate(const Access &access, const Point &point) {
  Pointer base{baseOf(access), access.element};
  return advance(base, offsetOf(access, point));
}

Value KernelBuilder::load(Pointer from, int64_t lanes, const Index &stride) {
  if (lanes > 1 && !stride.is(1)) {
    auto elements = llvm::map_to_vector(
        llvm::seq(lanes), [&](int64_t lane) { return load(advance(from, stride * lane), 1); });
    return vector::FromElementsOp::create(*this, VectorType::get(lanes, from.element), elements);
  }
  Value stored =
      LLVM::LoadOp::create(*this, withLanes(storedType(from.element), lanes), from.address);
  if (from.element.isInteger(1))
    stored = arith::CmpIOp::create(*this, Predicate::ne, stored,
                                   arith::ConstantOp::create(*this, getZeroAttr(stored.getType())));
  return reinterpret(*this, stored, withLanes(from.element, lanes));
}

void KernelBuilder::store(Value value, Pointer to, int64_t lanes, const Index &stride) {
  value = broadcast(value, lanes);
  if (lanes > 1 && !stride.is(1)) {
    for (int64_t lane : llvm::seq(lanes)) {
      Value element = vector::ExtractOp::create(*this, value, lane);
      store(element, advance(to, stride * lane), 1);
    }
    return;
  }
  Type stored = withLanes(storedType(to.element), lanes);
  if (to.element.isInteger(1))
    value = arith::ExtUIOp::create(*this, stored,
                                   reinterpret(*this, value, withLanes(getI1Type(), lanes)));
  LLVM::StoreOp::create(*this, reinterpret(*this, value, stored), to.address);
}

void KernelBuilder::clear(Pointer to, int64_t lanes) {
  LLVM::StoreOp::create(
      *this, LLVM::ZeroOp::create(*this, withLanes(storedType(to.element), lanes)), to.address);
}

void KernelBuilder::prefetch(Pointer line) {
  LLVM::Prefetch::create(*this, line.address, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

Value KernelBuilder::broadcast(Value value, int64_t lanes) {
  if (lanes == 1 || isa<VectorType>(value.getType()))
    return value;
  return createOrFold<vector::BroadcastOp>(VectorType::get(lanes, value.getType()), value);
}

Value KernelBuilder::read(const Access &access, const Point &point, Span span) {
  int64_t lanes = span.lanes > 1 && access.movesWith(span.loop) ? span.lanes : 1;
  Index stride = lanes > 1 ? index(access.strides[span.loop]) : 1;
  if (access.root)
    return load(locate(access, point), lanes, stride);
  Value first = broadcast(offsetOf(access, point).materialize(*this), lanes);
  if (lanes == 1)
    return first;
  auto numbers = llvm::to_vector(llvm::seq(lanes));
  Value steps = arith::ConstantOp::create(
      *this, DenseIntElementsAttr::get(cast<VectorType>(first.getType()), numbers));
  steps = createOrFold<arith::MulIOp>(steps, broadcast(stride.materialize(*this), lanes));
  return arith::AddIOp::create(*this, first, steps);
}

void KernelBuilder::readInvariants(const Body &body, const Point &point, Span span,
                                   ArrayRef<unsigned> loops, IRMapping &values) {
  for (const Read &each : body.reads)
    if (llvm::none_of(loops, [&](unsigned loop) { return each.movesWith(loop); }) &&
        !values.contains(each.value))
      values.map(each.value, read(each, point, span));
}

void KernelBuilder::compute(const Body &body, IRMapping &values, int64_t lanes) {
  if (!body.ops)
    return;
  auto isAvailable = [&](Value value) {
    return value.getParentBlock() != body.ops || values.contains(value);
  };
  for (Operation &op : body.ops->without_terminator()) {
    if (op.getNumResults() == 0 || isa<linalg::IndexOp>(op) || values.contains(op.getResult(0)) ||
        !llvm::all_of(op.getOperands(), isAvailable))
      continue;
    auto isVector = [&](Value operand) {
      return isa<VectorType>(values.lookupOrDefault(operand).getType());
    };
    if (lanes == 1 || llvm::none_of(op.getOperands(), isVector)) {
      clone(op, values);
      continue;
    }
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return broadcast(values.lookupOrDefault(operand), lanes);
    });
    Operation *wide = clone(op, values);
    wide->setOperands(operands);
    for (Value result : wide->getResults())
      result.setType(VectorType::get(lanes, result.getType()));
  }
}

Values KernelBuilder::evaluate(const Body &body, const Point &point, Span span,
                               ArrayRef<Value> running, IRMapping values) {
  for (const Read &each : body.reads)
    if (!values.contains(each.value))
      values.map(each.value, read(each, point, span));
  values.map(body.running, running);
  compute(body, values, span.lanes);
  return llvm::map_to_vector(body.results, [&](Value result) {
    return broadcast(values.lookupOrDefault(result), span.lanes);
  });
}

void KernelBuilder::finish(const Nest &nest, const Point &point, Span span, ArrayRef<Value> running,
                           const IRMapping &values) {
  Values results = evaluate(nest.finish, point, span, running, values);
  for (auto [result, output] : llvm::zip(results, nest.outputs))
    store(result, locate(output, point), span.lanes,
          span.lanes > 1 ? index(output.strides[span.loop]) : 1);
}

} // namespace keel::jit
