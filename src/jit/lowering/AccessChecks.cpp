#include "jit/lowering/Aliases.h"
#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using vector::CombiningKind;

namespace keel::jit {
namespace {

/// The elements that an access touches along one dimension, counted from its index.
struct Reach {
  Value first, last;
  /// The op itself leaves out what lies past the end.
  bool isClipped = false;
};

class AccessChecker : public Checker {
public:
  AccessChecker(Operation *op, Checks &checks) : Checker(op, checks), idle(truth(false)) {}

  void checkElement(Value base, ValueRange indices) {
    for (auto [position, at] : llvm::enumerate(indices))
      checkIndex(at, dimension(base, position), position);
  }

  void checkLane(VectorType type, ArrayRef<OpFoldResult> indices) {
    for (auto [position, at] : llvm::enumerate(indices))
      checkIndex(index(at), index(type.getDimSize(position)), position);
  }

  /// The dimensions of `vector` lie along the last ones of `base`.
  void checkBlock(Value base, ValueRange indices, VectorType vector, Value mask = nullptr) {
    if (isa<VectorType>(getElementTypeOrSelf(base)))
      return checkElement(base, indices);
    // The verifier lets a vector have more dimensions than its memref.
    ArrayRef<int64_t> shape = vector.getShape();
    int64_t extra = std::max<int64_t>(0, vector.getRank() - indices.size());
    require(truth(llvm::product_of(shape.take_front(extra)) == 1), Check::Kind::Bounds,
            "the vector has more dimensions than the buffer");
    SmallVector<Reach> reaches = lanesOf(shape, mask);
    if (!shape.empty() && shape.back() != 1)
      checkUnitStride(base);
    reaches.erase(reaches.begin(), reaches.begin() + extra);
    reaches.insert(reaches.begin(), indices.size() - reaches.size(), Reach());
    checkReaches(base, indices, reaches);
  }

  void checkTransfer(VectorTransferOpInterface transfer) {
    // A mask's dimensions come in the order of those of the base.
    AffineMap map = transfer.getPermutationMap();
    SmallVector<std::pair<unsigned, unsigned>> used;
    for (auto [result, expr] : llvm::enumerate(map.getResults()))
      if (auto along = dyn_cast<AffineDimExpr>(expr))
        used.emplace_back(along.getPosition(), result);
    llvm::sort(used);
    auto shape = llvm::map_to_vector(
        used, [&](auto pair) { return transfer.getVectorType().getDimSize(pair.second); });
    SmallVector<Reach> lanes = lanesOf(shape, transfer.getMask()), reaches(map.getNumDims());
    for (auto [pair, reach] : llvm::zip(used, lanes))
      reaches[pair.first] = {reach.first, reach.last, !transfer.isDimInBounds(pair.second)};
    checkReaches(transfer.getBase(), transfer.getIndices(), reaches);
  }

  /// For the ops that touch as many elements as `mask` has set lanes.
  void checkPacked(Value base, ValueRange indices, Value mask) {
    auto type = cast<VectorType>(mask.getType()).clone(getI64Type());
    Value count = reduce(CombiningKind::ADD, createOrFold<arith::ExtUIOp>(type, mask));
    idle = isEmpty(count);
    checkUnitStride(base);
    SmallVector<Reach> reaches(indices.size());
    if (!reaches.empty())
      reaches.back() = {index(0), subtract(count, index(1))};
    checkReaches(base, indices, reaches);
  }

  void checkScattered(Value base, ValueRange indices, Value offsets, Value mask) {
    Reach reach = extremes(offsets, mask);
    idle = compare(Predicate::sgt, reach.first, reach.last);
    checkUnitStride(base);
    SmallVector<Reach> reaches(indices.size());
    if (!cast<MemRefType>(base.getType()).getLayout().isIdentity() || indices.size() < 2) {
      if (!reaches.empty())
        reaches.back() = reach;
      return checkReaches(base, indices, reaches);
    }
    // MLIR's vectoriser counts on the offsets running on from one row to the next.
    checkReaches(base, indices.drop_back(), reaches);
    Value start = index(0), count = index(1);
    for (auto [at, size] : llvm::zip(indices, shapeOf(base))) {
      start = add(multiply(start, size), at);
      count = multiply(count, size);
    }
    for (Value offset : {reach.first, reach.last})
      require(
          either(idle, compare(Predicate::ult, add(start, offset), count)),
          {Check::Kind::Bounds, {"index ", " is out of bounds for size ", " in " + describe(op)}},
          {add(start, offset), count});
  }

  void checkAllocation(memref::AllocOp alloc) {
    SmallVector<Value> factors = {index(bytesOf(alloc.getType().getElementType()))};
    for (OpFoldResult size : alloc.getMixedSizes())
      factors.push_back(index(size));
    require(compare(Predicate::ule, product(factors), maxBytes), Check::Kind::Memory,
            "cannot allocate a buffer whose size overflows");
  }

private:
  void checkIndex(Value at, Value size, int64_t position) {
    require(either(idle, compare(Predicate::ult, at, size)), outOfBounds(position), {at, size});
  }

  /// The lowering takes it for granted, though the verifier does not always ask for it.
  void checkUnitStride(Value base) {
    if (cast<MemRefType>(base.getType()).isLastDimUnitStride())
      return;
    require(compare(Predicate::eq, stridesOf(base).back(), 1), Check::Kind::Value,
            "the last stride is not 1");
  }

  Check outOfBounds(int64_t position) {
    return {Check::Kind::Bounds,
            {"index ", llvm::formatv(" is out of bounds for dimension {0} of size ", position),
             " in " + describe(op)}};
  }

  void checkReaches(Value base, ValueRange indices, ArrayRef<Reach> reaches) {
    for (auto [position, at] : llvm::enumerate(indices)) {
      Value size = dimension(base, position);
      const Reach &reach = reaches[position];
      if (!reach.first) {
        checkIndex(at, size, position);
      } else if (reach.isClipped) {
        Value first = add(at, reach.first);
        require(either(idle, compare(Predicate::ule, first, maxBytes)), outOfBounds(position),
                {first, size});
      } else {
        for (Value offset : {reach.first, reach.last})
          checkIndex(add(at, offset), size, position);
      }
    }
  }

  /// The lanes that `mask`, if any, leaves on in each dimension.
  SmallVector<Reach> lanesOf(ArrayRef<int64_t> shape, Value mask) {
    auto prefix = mask ? mask.getDefiningOp<vector::CreateMaskOp>() : nullptr;
    SmallVector<Reach> reaches;
    for (auto [position, size] : llvm::enumerate(shape)) {
      Reach reach{index(0), index(size - 1)};
      if (prefix)
        reach.last =
            subtract(max(min(prefix.getOperand(position), index(size)), index(0)), index(1));
      else if (mask)
        reach = extremes(coordinates(shape, position), mask);
      idle = either(idle, compare(Predicate::sgt, reach.first, reach.last));
      reaches.push_back(reach);
    }
    return reaches;
  }

  Value coordinates(ArrayRef<int64_t> shape, size_t position) {
    int64_t run = llvm::product_of(shape.drop_front(position + 1));
    auto type = VectorType::get(shape, getI32Type());
    auto values = llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t lane) {
      return int32_t(lane / run % shape[position]);
    });
    return arith::ConstantOp::create(*this, DenseIntElementsAttr::get(type, values));
  }

  /// The least and greatest of the `numbers` that `mask` leaves on; in the wrong order if none.
  Reach extremes(Value numbers, Value mask) {
    auto type = cast<VectorType>(numbers.getType());
    if (auto integer = dyn_cast<IntegerType>(type.getElementType());
        integer && !integer.isSignless())
      numbers = UnrealizedConversionCastOp::create(
                    *this, type.clone(getIntegerType(integer.getWidth())), numbers)
                    .getResult(0);
    unsigned width = type.getElementType().isInteger(32) ? 32 : 64;
    numbers = convert(numbers, type.clone(getIntegerType(width)));
    auto over = [&](CombiningKind kind, const APInt &neutral) {
      return reduce(kind, select(mask, numbers, constant(numbers, neutral)));
    };
    return {over(CombiningKind::MINSI, APInt::getSignedMaxValue(width)),
            over(CombiningKind::MAXSI, APInt::getSignedMinValue(width))};
  }

  Value reduce(CombiningKind kind, Value numbers) {
    auto type = cast<VectorType>(numbers.getType());
    Value flat = createOrFold<vector::ShapeCastOp>(
        VectorType::get(type.getNumElements(), type.getElementType()), numbers);
    return convert(vector::ReductionOp::create(*this, kind, flat), getIndexType());
  }

  /// Whether the mask leaves no lane on.
  Value idle;
};

/// A check in the body of one of these would keep it from being fused.
bool isInElementwiseBody(Operation *op) {
  while ((op = op->getParentOp()))
    if (isa<linalg::LinalgOp, tensor::GenerateOp, tensor::PadOp>(op))
      return true;
  return false;
}

void checkLanes(Operation *op, Checks &checks) {
  if (auto extract = dyn_cast<vector::ExtractOp>(op))
    AccessChecker(op, checks).checkLane(extract.getSourceVectorType(), extract.getMixedPosition());
  else if (auto insert = dyn_cast<vector::InsertOp>(op))
    AccessChecker(op, checks).checkLane(insert.getDestVectorType(), insert.getMixedPosition());
}

void checkWritesToConstants(ModuleOp module, Checks &checks) {
  SymbolTable symbols(module);
  llvm::MapVector<memref::GlobalOp, SmallVector<Value>> constants;
  for (auto get : collect<memref::GetGlobalOp>(module))
    if (auto global = symbols.lookup<memref::GlobalOp>(get.getName()); global.getConstant())
      constants[global].push_back(get);
  if (constants.empty())
    return;
  Aliases aliases(module);
  for (auto &[global, roots] : constants) {
    for (Value view : aliases.viewsOf(roots)) {
      for (OpOperand *use : llvm::to_vector(llvm::make_pointer_range(view.getUses()))) {
        if (!hasEffectOn<MemoryEffects::Write>(*use))
          continue;
        Checker checker(use->getOwner(), checks);
        auto [first, end] = checker.spanOf(
            memref::GetGlobalOp::create(checker, global.getType(), global.getName()));
        checker.require(checker.compare(Predicate::uge,
                                        checker.subtract(checker.baseOf(view), first),
                                        checker.subtract(end, first)),
                        Check::Kind::Value, "a write to the constant @" + global.getName());
      }
    }
  }
}

} // namespace

void checkValueAccesses(ModuleOp module, Checks &checks) {
  for (Operation *op : collect(module)) {
    checkLanes(op, checks);
    if (isInElementwiseBody(op) || isa<vector::MaskOp>(op->getParentOp()))
      continue;
    if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      AccessChecker(op, checks).checkElement(extract.getTensor(), extract.getIndices());
    else if (auto insert = dyn_cast<tensor::InsertOp>(op))
      AccessChecker(op, checks).checkElement(insert.getDest(), insert.getIndices());
    else if (auto transfer = dyn_cast<VectorTransferOpInterface>(op);
             transfer && isa<TensorType>(transfer.getShapedType()))
      AccessChecker(op, checks).checkTransfer(transfer);
  }
}

void checkMemoryAccesses(ModuleOp module, Checks &checks) {
  checkWritesToConstants(module, checks);
  for (Operation *op : collect(module)) {
    auto checker = [&] { return AccessChecker(op, checks); };
    llvm::TypeSwitch<Operation *>(op)
        .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(
            [&](auto access) { checker().checkElement(access.getMemref(), access.getIndices()); })
        .Case<vector::LoadOp, vector::StoreOp>([&](auto access) {
          checker().checkBlock(access.getBase(), access.getIndices(), access.getVectorType());
        })
        .Case<vector::MaskedLoadOp, vector::MaskedStoreOp>([&](auto access) {
          checker().checkBlock(access.getBase(), access.getIndices(), access.getVectorType(),
                               access.getMask());
        })
        .Case<vector::ExpandLoadOp, vector::CompressStoreOp>([&](auto access) {
          checker().checkPacked(access.getBase(), access.getIndices(), access.getMask());
        })
        .Case<vector::GatherOp, vector::ScatterOp>([&](auto access) {
          checker().checkScattered(access.getBase(), access.getOffsets(), access.getIndices(),
                                   access.getMask());
        })
        .Case([&](VectorTransferOpInterface transfer) { checker().checkTransfer(transfer); })
        .Case([&](memref::AllocOp alloc) { checker().checkAllocation(alloc); })
        .Case([&](memref::ReshapeOp reshape) {
          if (isa<UnrankedMemRefType>(reshape.getSource().getType())) {
            Checker plain(op, checks);
            plain.require(
                plain.compare(Predicate::ne, plain.ask(abi::isDense, reshape.getSource()), 0),
                Check::Kind::Value, "the source is not contiguous");
          }
        });
  }
}

} // namespace keel::jit
