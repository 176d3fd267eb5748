// A linalg op or a copy may touch its elements in any order, so it has a meaning only if writing
// its outputs leaves its inputs alone. Whether they overlap is found out right before the op: by
// then views, calls and earlier writes have all had their effect.

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// A type for both a buffer of `type` and a contiguous copy of it.
MemRefType withEitherLayout(MemRefType type) {
  if (type.getLayout().isIdentity())
    return type;
  auto [strides, offset] = type.getStridesAndOffset();
  auto [dense, zero] =
      MemRefType::get(type.getShape(), type.getElementType()).getStridesAndOffset();
  for (auto [stride, other] : llvm::zip(strides, dense))
    if (stride != other)
      stride = ShapedType::kDynamic;
  return MemRefType::Builder(type).setLayout(
      StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic, strides));
}

class Separator : public Checker {
public:
  using Checker::Checker;

  Value spansOverlap(Value a, Value b) {
    auto [first, end] = spanOf(a);
    auto [otherFirst, otherEnd] = spanOf(b);
    return both(compare(Predicate::ult, first, otherEnd), compare(Predicate::ult, otherFirst, end));
  }

  /// For ranked memrefs of one shape and element type.
  Value isSameView(Value a, Value b) {
    Value same = compare(Predicate::eq, addressOf(a), addressOf(b));
    for (auto [one, other] : llvm::zip(stridesOf(a), stridesOf(b)))
      same = both(same, compare(Predicate::eq, one, other));
    return same;
  }

  /// Holds unless each stride of `memref` is longer than all that the shorter ones reach.
  Value mayOverlapItself(Value memref) {
    SmallVector<Value> sizes = shapeOf(memref);
    auto strides = llvm::map_to_vector(
        stridesOf(memref), [&](Value stride) { return max(stride, subtract(index(0), stride)); });
    Value overlaps = truth(false);
    for (auto [position, stride] : llvm::enumerate(strides)) {
      Value reach = index(0);
      for (auto [other, size, step] : llvm::enumerate(sizes, strides))
        if (other != position)
          reach = add(reach, select(compare(Predicate::sle, step, stride),
                                    multiply(subtract(size, index(1)), step), index(0)));
      overlaps = either(overlaps, both(compare(Predicate::sgt, sizes[position], 1),
                                       compare(Predicate::sle, stride, reach)));
    }
    return overlaps;
  }

  /// Has the op take its points one by one, in the order of its loops, if `condition` holds.
  void keepOrderIf(Value condition) {
    if (matchPattern(condition, m_Zero()))
      return;
    auto choice = scf::IfOp::create(*this, condition, /*withElseRegion=*/true);
    op->moveBefore(choice.elseYield());
    IRRewriter rewriter(choice.thenYield());
    auto copy = dyn_cast<memref::CopyOp>(op);
    auto twin = cast<linalg::LinalgOp>(
        copy ? linalg::makeMemRefCopyOp(rewriter, getLoc(), copy.getSource(), copy.getTarget())
             : rewriter.clone(*op));
    if (succeeded(linalg::linalgOpToLoops(rewriter, twin)))
      twin.erase();
  }

  void requireApart(Value a, Value b, StringRef what) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(scf::IfOp::create(*this, spansOverlap(a, b)).thenBlock());
    require(compare(Predicate::eq, ask(abi::overlap, {a, b}), 0), Check::Kind::Value,
            what + " overlap");
  }

  void copyIf(Value overlaps, OpOperand &input) {
    InsertionGuard guard(*this);
    Value original = input.get();
    auto type = cast<MemRefType>(original.getType());
    MemRefType common = withEitherLayout(type);
    auto choice = scf::IfOp::create(*this, common, overlaps, /*withElseRegion=*/true);
    setInsertionPointToStart(choice.thenBlock());
    auto copy = memref::AllocOp::create(*this, memref::getMixedSizes(*this, getLoc(), original),
                                        type.getElementType(), type.getMemorySpace());
    memref::CopyOp::create(*this, original, copy);
    scf::YieldOp::create(*this, createOrFold<memref::CastOp>(common, copy));
    setInsertionPointToStart(choice.elseBlock());
    scf::YieldOp::create(*this, createOrFold<memref::CastOp>(common, original));
    input.set(choice.getResult(0));

    setInsertionPointAfter(op);
    setInsertionPointToStart(scf::IfOp::create(*this, overlaps).thenBlock());
    Operation *free = memref::DeallocOp::create(*this, input.get());
    for (Operation *manual : {copy.getOperation(), free})
      manual->setAttr(bufferization::BufferizationDialect::kManualDeallocation, getUnitAttr());
  }
};

/// Whether each element is read just before the one at the same indices is written.
bool goesInStep(OpOperand &input, OpOperand &output) {
  auto structured = dyn_cast<linalg::LinalgOp>(input.getOwner());
  if (!structured)
    return false;
  AffineMap map = structured.getMatchingIndexingMap(&output);
  return map.isPermutation() && map == structured.getMatchingIndexingMap(&input) &&
         bytesOf(getElementTypeOrSelf(input.get())) == bytesOf(getElementTypeOrSelf(output.get()));
}

/// Whether `memref` may come from a view that gives one element several indices. The memrefs that a
/// call writes to have been checked on the way in.
bool mayRepeatElements(Value memref, const Aliases &aliases) {
  auto type = dyn_cast<MemRefType>(memref.getType());
  auto repeats = [](Value source) {
    auto slice = source.getDefiningOp<memref::SubViewOp>();
    return source.getDefiningOp<memref::ReinterpretCastOp>() ||
           (slice && llvm::any_of(slice.getStaticStrides(), [](int64_t step) {
              return step == 0 || ShapedType::isDynamic(step);
            }));
  };
  return type && !type.getLayout().isIdentity() && llvm::any_of(aliases.sourcesOf(memref), repeats);
}

void separate(Operation *op, MutableArrayRef<OpOperand> outputs, const Aliases &aliases,
              Checks &checks) {
  auto mayOverlap = [&](OpOperand &a, OpOperand &b) {
    return isa<BaseMemRefType>(a.get().getType()) && isa<BaseMemRefType>(b.get().getType()) &&
           aliases.mayOverlap(a.get(), b.get());
  };
  Separator separator(op, checks);
  for (auto [position, output] : llvm::enumerate(outputs))
    for (OpOperand &earlier : outputs.take_front(position))
      if (mayOverlap(earlier, output))
        separator.requireApart(earlier.get(), output.get(), "two outputs");

  for (OpOperand &input : op->getOpOperands().drop_back(outputs.size())) {
    Value overlaps;
    for (OpOperand &output : outputs) {
      if (!mayOverlap(input, output) || (input.get() == output.get() && goesInStep(input, output)))
        continue;
      if (isa<UnrankedMemRefType>(input.get().getType())) {
        separator.requireApart(input.get(), output.get(), "the source and the target");
        continue;
      }
      Value harmful = separator.spansOverlap(input.get(), output.get());
      if (goesInStep(input, output))
        harmful = separator.both(harmful,
                                 separator.negate(separator.isSameView(input.get(), output.get())));
      overlaps = overlaps ? separator.either(overlaps, harmful) : harmful;
    }
    if (overlaps)
      separator.copyIf(overlaps, input);
  }

  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType, UnrankedMemRefType>))
    return;
  Value repeats;
  for (OpOperand &output : outputs) {
    if (!mayRepeatElements(output.get(), aliases))
      continue;
    Value own = separator.mayOverlapItself(output.get());
    repeats = repeats ? separator.either(repeats, own) : own;
  }
  if (repeats)
    separator.keepOrderIf(repeats);
}

} // namespace

void separateOperands(ModuleOp module, Checks &checks) {
  Aliases aliases(module);
  for (Operation *op : collect(module)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (structured || isa<memref::CopyOp>(op))
      separate(op, op->getOpOperands().take_back(structured ? structured.getNumDpsInits() : 1),
               aliases, checks);
  }
}

} // namespace keel::jit
