#include "jit/schedule/Nest.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/IndexingMaps.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using vector::CombiningKind;

namespace keel::jit {
namespace {

bool canLoad(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? isa<Float32Type, Float64Type>(complex.getElementType())
                 : Nest::hasVectorForm(element);
}

bool isVectorizable(Operation &op) {
  // TOSA's lowering drops and restores signedness with unrealized casts.
  bool isCast = isa<UnrealizedConversionCastOp>(op) && op.getNumOperands() == 1;
  auto fits = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (OpTrait::hasElementwiseMappableTraits(&op) || isCast || isa<linalg::IndexOp>(op)) &&
         llvm::all_of(op.getOperandTypes(), fits) && llvm::all_of(op.getResultTypes(), fits);
}

/// Adds the linear `index`, times `stride`, to where `access` points.
void addIndex(Access &access, AffineExpr index, const Monomial &stride,
              ImplicitLocOpBuilder &builder) {
  if (auto number = dyn_cast<AffineConstantExpr>(index)) {
    access.offset = access.offset.plus(stride * number.getValue(), builder);
  } else if (auto loop = dyn_cast<AffineDimExpr>(index)) {
    Monomial &total = access.strides[loop.getPosition()];
    total = total.plus(stride, builder);
  } else if (auto binary = cast<AffineBinaryOpExpr>(index);
             index.getKind() == AffineExprKind::Add) {
    addIndex(access, binary.getLHS(), stride, builder);
    addIndex(access, binary.getRHS(), stride, builder);
  } else {
    addIndex(access, binary.getLHS(), stride * cast<AffineConstantExpr>(binary.getRHS()).getValue(),
             builder);
  }
}

/// Leaves in the body only what changes from point to point, with each `linalg.index` at its top.
void moveInvariantsOut(GenericOp op) {
  for (OpOperand *input : op.getDpsInputOperands())
    if (!isa<MemRefType>(input->get().getType()))
      op.getMatchingBlockArgument(input).replaceAllUsesWith(input->get());
  Block *body = op.getBody();
  body->walk([&](linalg::IndexOp index) {
    if (index->getBlock() != body && index->getParentOfType<linalg::LinalgOp>() == op)
      index->moveBefore(&body->front());
  });
  for (Operation &inner : llvm::make_early_inc_range(body->without_terminator()))
    if (isPure(&inner) && inner.getNumRegions() == 0 && !isa<linalg::IndexOp>(inner) &&
        llvm::none_of(inner.getOperands(), [&](Value v) { return v.getParentBlock() == body; }))
      inner.moveBefore(op);
}

std::optional<CombiningKind> combinerOf(Value running, Value result) {
  Operation *op = result.getDefiningOp();
  // Of products, only those of integers are the same in any order.
  if (!op || !running.hasOneUse() || *running.user_begin() != op || !result.hasOneUse() ||
      isa<arith::MulFOp>(op))
    return std::nullopt;
  return linalg::getCombinerOpKind(op);
}

} // namespace

bool Nest::hasVectorForm(Type element) {
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(element) ||
         (element.isInteger() && llvm::is_contained({1U, 8U, 16U, 32U, 64U}, widthOf(element)));
}

bool Nest::canDescribe(GenericOp op) {
  if (!op.hasPureBufferSemantics() || op.getNumDpsInits() == 0 || !hasLinearIndices(op))
    return false;
  for (Type type : op->getOperandTypes()) {
    auto memref = dyn_cast<MemRefType>(type);
    if (isa<VectorType>(type) ||
        (memref && (!memref.isStrided() || !canLoad(memref.getElementType()))))
      return false;
  }
  return writesEachElementOnce(op) && hasPureBody(op);
}

Nest::Nest(GenericOp op, Views &views, OpOperand &measure, const Target &target) : target(target) {
  moveInvariantsOut(op);
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  loops.resize(op.getNumLoops());
  llvm::SmallBitVector isMeasured(loops.size());
  auto accessTo = [&](OpOperand &operand) {
    View view = views.of(operand.get());
    Access access{view.root, getElementTypeOrSelf(view.root), view.offset,
                  SmallVector<Monomial>(loops.size(), 0)};
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [index, size, stride] : llvm::zip(map.getResults(), view.sizes, view.strides)) {
      addIndex(access, index, stride, builder);
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (loop && isMeasured[loop.getPosition()]) {
        equalities.emplace_back(size, loops[loop.getPosition()].extent);
      } else if (loop) {
        isMeasured.set(loop.getPosition());
        loops[loop.getPosition()].extent = size;
      }
    }
    return access;
  };
  accessTo(measure);
  for (auto [loop, iterator] : llvm::zip(loops, op.getIteratorTypesArray()))
    loop.isReduction = linalg::isReductionIterator(iterator);

  bool reduces = op.getNumReductionLoops() != 0;
  Body &own = reduces ? step : finish;
  own.ops = op.getBody();
  own.results = own.ops->getTerminator()->getOperands();
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    Read read{accessTo(operand), op.getMatchingBlockArgument(&operand)};
    if (op.isDpsInit(&operand))
      outputs.push_back(static_cast<Access &>(read));
    if (op.isDpsInit(&operand) && reduces) {
      start.reads.push_back(read);
      step.running.push_back(read.value);
    } else if (!read.value.use_empty()) {
      own.reads.push_back(read);
    }
  }
  if (reduces)
    start.results = finish.running = finish.results = step.running;
  for (auto index : own.ops->getOps<linalg::IndexOp>()) {
    own.reads.push_back(
        {{nullptr, index.getType(), 0, SmallVector<Monomial>(loops.size(), 0)}, index});
    own.reads.back().strides[index.getDim()] = 1;
  }
}

/// Gives the accesses of `other` our loops. Each of these must lie within one of its own, as
/// `shared` and our output show: they are two ways to walk the same elements.
bool Nest::relabel(Nest &other, const Access &shared) const {
  const Access &output = outputs.front();
  SmallVector<unsigned> parallel = loopsWhere(
      [&](unsigned loop) { return !loops[loop].isReduction && loops[loop].extent != 1; });
  if (shared.root != output.root || shared.offset != output.offset ||
      volume(parallel) != other.volume(other.loopsWhere([](unsigned) { return true; })))
    return false;
  SmallVector<std::pair<unsigned, Monomial>> places;
  for (unsigned loop : parallel) {
    auto contains = [&](unsigned theirs) {
      return output.strides[loop].divide(shared.strides[theirs]) &&
             (shared.strides[theirs] * other.loops[theirs].extent)
                 .divide(output.strides[loop] * loops[loop].extent);
    };
    SmallVector<unsigned> found = other.loopsWhere(contains);
    if (found.size() != 1)
      return false;
    places.emplace_back(found[0], *output.strides[loop].divide(shared.strides[found[0]]));
  }
  for (Access *access : other.accesses()) {
    SmallVector<Monomial> strides(loops.size(), 0);
    for (auto [loop, place] : llvm::zip(parallel, places))
      strides[loop] = access->strides[place.first] * place.second;
    access->strides = std::move(strides);
  }
  return true;
}

bool Nest::startWith(Nest producer) {
  if (wouldBeSlowedBy(producer) || !relabel(producer, Access(producer.outputs.front())))
    return false;
  start = std::move(producer.finish);
  equalities.append(producer.equalities);
  return true;
}

bool Nest::finishWith(Nest consumer) {
  Body &body = consumer.finish;
  auto *shared =
      llvm::find_if(body.reads, [&](const Read &read) { return read.root == outputs[0].root; });
  if (shared == body.reads.end() || wouldBeSlowedBy(consumer) ||
      !relabel(consumer, Access(*shared)))
    return false;
  body.running = {shared->value};
  body.reads.erase(shared);
  finish = std::move(body);
  outputs = std::move(consumer.outputs);
  equalities.append(consumer.equalities);
  return true;
}

void Nest::assume(Value symbol, const Monomial &value) {
  for (Loop &loop : loops)
    loop.extent.replace(symbol, value);
  for (Access *access : accesses()) {
    access->offset.replace(symbol, value);
    for (Monomial &stride : access->strides)
      stride.replace(symbol, value);
  }
  for (auto &[left, right] : equalities) {
    left.replace(symbol, value);
    right.replace(symbol, value);
  }
}

void Nest::orderLoops() {
  while (!equalities.empty()) {
    auto [left, right] = equalities.pop_back_val();
    auto isSymbol = [](const Monomial &size) {
      return size.factor == 1 && size.symbols.size() == 1;
    };
    if (!isSymbol(left))
      std::swap(left, right);
    if (isSymbol(left) && !llvm::is_contained(right.symbols, left.symbols[0]))
      assume(left.symbols[0], right);
  }

  auto byStride = [](const Access &access) {
    return [&](unsigned a, unsigned b) {
      return std::pair(access.strides[a].estimate(), b) >
             std::pair(access.strides[b].estimate(), a);
    };
  };
  SmallVector<unsigned> order = loopsWhere(
      [&](unsigned loop) { return loops[loop].extent != 1 && !loops[loop].isReduction; });
  llvm::sort(order, byStride(outputs.front()));
  SmallVector<unsigned> reductions =
      loopsWhere([&](unsigned loop) { return loops[loop].extent != 1 && loops[loop].isReduction; });
  if (!step.reads.empty() && combiners())
    llvm::sort(reductions, byStride(step.reads.front()));
  order.append(reductions);
  keepLoops(order);
}

void Nest::mergeLoops(bool onlyReductions) {
  SmallVector<Access *> all = accesses();
  SmallVector<unsigned> kept;
  for (unsigned inner : llvm::seq<unsigned>(loops.size())) {
    if (!kept.empty() && (loops[inner].isReduction || !onlyReductions) &&
        loops[inner - 1].isReduction == loops[inner].isReduction &&
        llvm::all_of(all, [&](Access *access) {
          return access->strides[inner - 1] == access->strides[inner] * loops[inner].extent;
        })) {
      loops[inner].extent = loops[inner].extent * loops[inner - 1].extent;
      kept.pop_back();
    }
    kept.push_back(inner);
  }
  keepLoops(kept);
}

void Nest::keepLoops(ArrayRef<unsigned> kept) {
  loops = llvm::map_to_vector(kept, [&](unsigned loop) { return loops[loop]; });
  for (Access *access : accesses())
    access->strides =
        llvm::map_to_vector(kept, [&](unsigned loop) { return access->strides[loop]; });
}

SmallVector<Access *> Nest::accesses() {
  SmallVector<Access *> all(llvm::make_pointer_range(outputs));
  for (Body *body : {&start, &step, &finish})
    llvm::append_range(all, llvm::make_pointer_range(body->reads));
  return all;
}

SmallVector<const Access *> Nest::accesses() const {
  return llvm::to_vector_of<const Access *>(const_cast<Nest *>(this)->accesses());
}

SmallVector<unsigned> Nest::loopsWhere(function_ref<bool(unsigned)> matches) const {
  return llvm::filter_to_vector(llvm::seq<unsigned>(loops.size()), matches);
}

SmallVector<unsigned> Nest::reductionLoops() const {
  return loopsWhere([&](unsigned loop) { return loops[loop].isReduction; });
}

Monomial Nest::volume(ArrayRef<unsigned> some) const {
  Monomial product;
  for (unsigned loop : some)
    product = product * loops[loop].extent;
  return product;
}

std::optional<SmallVector<CombiningKind>> Nest::combiners() const {
  SmallVector<CombiningKind> kinds;
  for (auto [running, result] : llvm::zip(step.running, step.results)) {
    std::optional<CombiningKind> kind = combinerOf(running, result);
    if (!kind)
      return std::nullopt;
    kinds.push_back(*kind);
  }
  return kinds;
}

int64_t Nest::lanes() const {
  int64_t lanes = std::numeric_limits<int64_t>::max();
  for (const Body *body : {&start, &step, &finish}) {
    if (!body->ops)
      continue;
    if (!llvm::all_of(body->ops->without_terminator(), isVectorizable))
      return 1;
    for (Type type : body->ops->getArgumentTypes())
      if (!type.isIntOrIndexOrFloat())
        return 1;
    for (Value value : llvm::concat<const Value>(body->results, body->running))
      lanes = std::min(lanes, target.lanesOf(value.getType()));
    for (const Read &read : body->reads)
      if (read.root)
        lanes = std::min(lanes, target.lanesOf(read.element));
  }
  return lanes;
}

int64_t costOf(const Body &body) {
  constexpr int64_t function = 12, division = 4;
  int64_t cost = 0;
  if (body.ops)
    body.ops->walk([&](Operation *op) {
      cost += isa_and_present<math::MathDialect>(op->getDialect()) ? function
              : isa<arith::DivFOp>(op)                             ? division
                                                                   : 1;
    });
  return cost;
}

} // namespace keel::jit
