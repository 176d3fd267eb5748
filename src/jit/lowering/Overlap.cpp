// A linalg op or a copy may touch its elements in any order, so it has a meaning only if writing
// its outputs leaves its inputs alone. Whether they overlap is found out right before the op: by
// then views, calls and earlier writes have all had their effect.

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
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
    auto stridesOf = [&](Value memref) {
      return memref::ExtractStridedMetadataOp::create(*this, memref).getConstifiedMixedStrides();
    };
    for (auto [one, other] : llvm::zip(stridesOf(a), stridesOf(b)))
      same = both(same, compare(Predicate::eq, index(one), index(other)));
    return same;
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
