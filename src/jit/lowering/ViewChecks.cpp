#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// The widest buffer that `memref` is known to be a view of.
Value wholeOf(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  return memref;
}

class ViewChecker : public Checker {
public:
  using Checker::Checker;

  /// Its rank and sizes have been checked.
  void checkLayout(memref::CastOp cast) {
    auto type = dyn_cast<MemRefType>(cast.getType());
    if (!type)
      return;
    Value source = cast.getSource();
    if (isa<UnrankedMemRefType>(source.getType())) {
      SmallVector<int64_t> unknown(type.getRank(), ShapedType::kDynamic);
      auto anyLayout = StridedLayoutAttr::get(getContext(), ShapedType::kDynamic, unknown);
      source = memref::CastOp::create(
          *this, MemRefType::get(unknown, type.getElementType(), anyLayout, type.getMemorySpace()),
          source);
    } else if (type.getLayout() == mlir::cast<MemRefType>(source.getType()).getLayout()) {
      return;
    }
    auto metadata = memref::ExtractStridedMetadataOp::create(*this, source);
    SmallVector<Value> sizes = shapeOf(source);
    auto [strides, offset] = type.getStridesAndOffset();
    if (ShapedType::isStatic(offset))
      checkEqual(metadata.getConstifiedMixedOffset(), index(offset), isEmpty(sizes), "the offset");
    if (type.getLayout().isIdentity())
      return checkContiguous(source, llvm::to_vector(llvm::seq(type.getRank())), index(1));
    for (auto [position, stride] : llvm::enumerate(metadata.getConstifiedMixedStrides()))
      if (ShapedType::isStatic(strides[position]))
        checkStride(sizes, position, stride, index(strides[position]));
  }

  void checkCollapse(memref::CollapseShapeOp collapse) {
    MemRefType type = collapse.getSrcType();
    if (type.getLayout().isIdentity())
      return;
    // The stride of each result is the one to agree with, whichever the lowering takes.
    setInsertionPointAfter(op);
    for (auto [group, stride] :
         llvm::zip(collapse.getReassociationIndices(), stridesOf(collapse.getResult())))
      checkContiguous(collapse.getSrc(), group, stride);
  }

  void checkReinterpretation(memref::ReinterpretCastOp view) {
    Value zero = wide(0), first = wide(index(view.getMixedOffsets().front())), last = first;
    SmallVector<Value> sizes;
    Value small = fits(first);
    for (auto [size, stride] : llvm::zip(view.getMixedSizes(), view.getMixedStrides())) {
      sizes.push_back(checkedSize(index(size)));
      Value reach = multiply(wide(subtract(sizes.back(), index(1))), wide(index(stride)));
      small = both(small, fits(reach));
      first = add(first, min(reach, zero));
      last = add(last, max(reach, zero));
    }
    Value bytes = wide(bytesOf(view.getType().getElementType()));
    Value base = wide(baseOf(view.getSource()));
    auto [low, high] = spanOf(wholeOf(view.getSource()));
    Value inside = both(compare(Predicate::sge, add(base, multiply(first, bytes)), wide(low)),
                        compare(Predicate::slt, add(base, multiply(last, bytes)), wide(high)));
    require(either(isEmpty(sizes), both(small, inside)), Check::Kind::Value,
            "the view reaches outside its source");
    require(compare(Predicate::ule, product(sizes), maxBytes), Check::Kind::Value,
            "a size overflows");

    // The verifier lets a dynamic operand stand where the type has a number.
    auto [strides, offset] = view.getType().getStridesAndOffset();
    auto agree = [&](OpFoldResult given, int64_t declared, StringRef what) {
      if (ShapedType::isStatic(declared))
        checkEqual(given, index(declared), truth(false), what);
    };
    agree(view.getMixedOffsets().front(), offset, "the offset");
    Value dense = index(1);
    for (int64_t position : llvm::reverse(llvm::seq(view.getType().getRank()))) {
      agree(sizes[position], view.getType().getDimSize(position), "a size");
      if (view.getType().getLayout().isIdentity())
        checkStride(sizes, position, view.getMixedStrides()[position], dense);
      else
        agree(view.getMixedStrides()[position], strides[position], "a stride");
      dense = multiply(dense, sizes[position]);
    }
  }

  void checkBytes(memref::ViewOp view) {
    Type element = view.getType().getElementType();
    SmallVector<Value> factors = {index(bytesOf(element))};
    for (OpFoldResult size :
         getMixedValues(view.getType().getShape(), view.getSizes(), getContext()))
      factors.push_back(checkedSize(index(size)));
    Value shift = view.getByteShift(), available = dimension(view.getSource(), 0);
    Value end = add(shift, product(factors));
    require(
        both(compare(Predicate::ule, shift, available), compare(Predicate::ule, end, available)),
        {Check::Kind::Value, {describe(op) + " reaches byte ", " of a buffer of ", " bytes"}},
        {end, available});
    if (auto complex = dyn_cast<ComplexType>(element))
      element = complex.getElementType();
    checkAlignment(add(addressOf(view.getSource()), shift),
                   std::min<int64_t>(bytesOf(getElementTypeOrSelf(element)), 16));
  }

  void checkAlignment(Value address, int64_t alignment) {
    require(compare(Predicate::eq, both(address, index(alignment - 1)), 0), Check::Kind::Value,
            "the buffer is not aligned to " + Twine(alignment) + " bytes");
  }

private:
  Value fits(Value number) {
    return both(compare(Predicate::sle, number, maxBytes),
                compare(Predicate::sge, number, -maxBytes));
  }

  Value checkedSize(Value size) {
    require(compare(Predicate::sge, size, 0), Check::Kind::Value, "negative size");
    return size;
  }

  /// The dimensions of `group` must be one run of elements that lie `stride` apart.
  void checkContiguous(Value memref, ArrayRef<int64_t> group, Value stride) {
    SmallVector<Value> sizes = shapeOf(memref), strides = stridesOf(memref);
    for (int64_t position : llvm::reverse(group)) {
      checkStride(sizes, position, strides[position], stride);
      stride = multiply(stride, sizes[position]);
    }
  }

  void checkStride(ArrayRef<Value> sizes, int64_t position, OpFoldResult found, Value wanted) {
    checkEqual(found, wanted, either(isEmpty(sizes), compare(Predicate::eq, sizes[position], 1)),
               "the stride of dimension " + Twine(position));
  }

  void checkEqual(OpFoldResult found, Value wanted, Value unless, const Twine &what) {
    require(either(unless, compare(Predicate::eq, index(found), wanted)),
            {Check::Kind::Value, {what.str() + " is ", ", but " + describe(op) + " needs ", ""}},
            {index(found), wanted});
  }
};

} // namespace

void checkViews(ModuleOp module, Checks &checks) {
  for (Operation *op : collect(module)) {
    ViewChecker checker(op, checks);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](memref::CastOp cast) { checker.checkLayout(cast); })
        .Case([&](memref::CollapseShapeOp collapse) { checker.checkCollapse(collapse); })
        .Case([&](memref::ReinterpretCastOp view) { checker.checkReinterpretation(view); })
        .Case([&](memref::ViewOp view) { checker.checkBytes(view); })
        .Case([&](memref::AssumeAlignmentOp assume) {
          checker.checkAlignment(checker.addressOf(assume.getMemref()), assume.getAlignment());
        })
        .Case([&](memref::ExtractStridedMetadataOp metadata) {
          // The base buffer claims one element, which its source need not have.
          for (OpOperand &use : metadata.getBaseBuffer().getUses()) {
            if (isa<memref::ReinterpretCastOp, memref::DeallocOp,
                    memref::ExtractAlignedPointerAsIndexOp>(use.getOwner()))
              continue;
            Checker user(use.getOwner(), checks);
            auto [low, high] = user.spanOf(wholeOf(metadata.getSource()));
            Value base = user.baseOf(metadata.getSource());
            user.require(user.both(user.compare(Predicate::uge, base, low),
                                   user.compare(Predicate::ult, base, high)),
                         Check::Kind::Value, "the base buffer lies outside its source");
          }
        });
  }
}

} // namespace keel::jit
