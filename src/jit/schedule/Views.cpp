#include "jit/schedule/Views.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Whether the result of `op` is a view whose strides follow from those of its first operand.
bool isView(Operation *op) {
  return isa_and_present<memref::SubViewOp, memref::ExpandShapeOp, memref::CollapseShapeOp,
                         memref::CastOp>(op) &&
         isa<MemRefType>(op->getOperand(0).getType()) && isa<MemRefType>(op->getResultTypes()[0]);
}

/// `root`, and the views of it. Each comes after its source.
SmallVector<Value> familyOf(Value root) {
  SmallVector<Value> family = {root};
  for (size_t next = 0; next < family.size(); ++next)
    for (Operation *user : family[next].getUsers())
      if (isView(user))
        family.push_back(user->getResult(0));
  return family;
}

SmallVector<Monomial> toMonomials(ArrayRef<OpFoldResult> indices) {
  return llvm::map_to_vector(indices, [](OpFoldResult index) { return Monomial(index); });
}

View slice(const View &source, memref::SubViewOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  View view{source.root, source.offset, {}, {}};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [dimension, stride, offset, size, step] : llvm::enumerate(
           source.strides, op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    view.offset = view.offset.plus(stride * Monomial(offset), builder);
    if (!dropped[dimension]) {
      view.sizes.emplace_back(size);
      view.strides.push_back(stride * Monomial(step));
    }
  }
  return view;
}

View expand(const View &source, memref::ExpandShapeOp op) {
  View view{source.root, source.offset, toMonomials(op.getMixedOutputShape()), {}};
  view.strides.resize(view.sizes.size());
  for (auto [group, innermost] : llvm::zip(op.getReassociationIndices(), source.strides)) {
    Monomial stride = innermost;
    for (int64_t dimension : llvm::reverse(group)) {
      view.strides[dimension] = stride;
      stride = stride * view.sizes[dimension];
    }
  }
  return view;
}

std::optional<View> collapse(const View &source, memref::CollapseShapeOp op) {
  View view{source.root, source.offset, {}, {}};
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Monomial size, stride;
    for (int64_t dimension : llvm::reverse(group)) {
      if (size == 1)
        stride = source.strides[dimension];
      else if (source.sizes[dimension] != 1 && source.strides[dimension] != stride * size)
        return std::nullopt;
      size = size * source.sizes[dimension];
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return view;
}

} // namespace

View Views::of(Value memref) {
  SmallVector<Value> chain = {memref};
  while (!known.contains(chain.back()) && isView(chain.back().getDefiningOp()))
    chain.push_back(chain.back().getDefiningOp()->getOperand(0));
  for (Value link : llvm::reverse(chain)) {
    if (known.contains(link))
      continue;
    std::optional<View> view = isView(link.getDefiningOp()) ? derive(link) : std::nullopt;
    known.try_emplace(link, view ? *view : ofRoot(link));
  }
  return known.at(memref);
}

std::optional<View> Views::derive(Value memref) {
  Operation *op = memref.getDefiningOp();
  const View &source = known.at(op->getOperand(0));
  std::optional<View> view = source;
  if (auto subview = dyn_cast<memref::SubViewOp>(op))
    view = slice(source, subview);
  else if (auto expansion = dyn_cast<memref::ExpandShapeOp>(op))
    view = expand(source, expansion);
  else if (auto collapsing = dyn_cast<memref::CollapseShapeOp>(op))
    view = collapse(source, collapsing);
  if (view)
    for (auto [size, declared] :
         llvm::zip(view->sizes, cast<MemRefType>(memref.getType()).getShape()))
      if (ShapedType::isStatic(declared))
        size = declared;
  return view;
}

View Views::ofRoot(Value root) {
  auto type = cast<MemRefType>(root.getType());
  View view{root, 0, {}, {}};
  if (auto alloc = root.getDefiningOp<memref::AllocOp>()) {
    view.sizes = toMonomials(alloc.getMixedSizes());
  } else if (type.hasStaticShape() && type.getLayout().isIdentity()) {
    view.sizes.assign(type.getShape().begin(), type.getShape().end());
  } else {
    ImplicitLocOpBuilder builder(root.getLoc(), root.getContext());
    builder.setInsertionPointAfterValue(root);
    auto metadata = memref::ExtractStridedMetadataOp::create(builder, root);
    view.sizes = toMonomials(metadata.getConstifiedMixedSizes());
    if (!type.getLayout().isIdentity()) {
      view.offset = Monomial(metadata.getConstifiedMixedOffset());
      view.strides = toMonomials(metadata.getConstifiedMixedStrides());
      return view;
    }
  }
  auto dimensions = llvm::to_vector(llvm::seq<unsigned>(type.getRank()));
  auto [first, end] = orders.lookup(root);
  std::rotate(dimensions.begin() + first, dimensions.begin() + end, dimensions.end());
  view.strides.resize(dimensions.size());
  Monomial stride;
  for (unsigned dimension : llvm::reverse(dimensions)) {
    view.strides[dimension] = stride;
    stride = stride * view.sizes[dimension];
  }
  return view;
}

std::optional<SmallVector<Operation *>> Views::soleUsersOf(Value root) const {
  if (!root.getDefiningOp<memref::AllocOp>())
    return std::nullopt;
  SmallVector<Operation *> users;
  for (Value view : familyOf(root)) {
    for (Operation *user : view.getUsers()) {
      if (scheduled.contains(user))
        users.push_back(user);
      else if (!isView(user) && !isa<memref::DimOp, memref::DeallocOp>(user))
        return std::nullopt;
    }
  }
  return users;
}

bool Views::redirect(Value root, const View &source) {
  SmallVector<Value> family = familyOf(root);
  auto forget = [&] {
    for (Value view : family)
      known.erase(view);
  };
  forget();
  known[root] = source;
  for (Value view : llvm::drop_begin(family)) {
    std::optional<View> derived = derive(view);
    if (!derived) {
      forget();
      return false;
    }
    known[view] = std::move(*derived);
  }
  return true;
}

void Views::preferInnermost(Value memref, unsigned dimension) {
  Value root = of(memref).root;
  if (!orders.try_emplace(root).second || of(memref).strides[dimension] == 1 || !soleUsersOf(root))
    return;
  SmallVector<Value> family = familyOf(root);
  auto layOut = [&](Order order) {
    orders[root] = order;
    for (Value view : family)
      known.erase(view);
    return llvm::all_of(family, [&](Value view) { return of(view).root == root; });
  };
  // Dimensions that a view collapses into one must move together.
  Order best;
  double leastStride = of(memref).strides[dimension].estimate();
  unsigned rank = cast<MemRefType>(root.getType()).getRank();
  for (unsigned count = 1; count < rank && leastStride > 1; ++count) {
    for (unsigned first = 0; first + count < rank; ++first) {
      if (layOut({first, first + count}) &&
          of(memref).strides[dimension].estimate() < leastStride) {
        best = {first, first + count};
        leastStride = of(memref).strides[dimension].estimate();
      }
    }
  }
  layOut(best);
}

} // namespace keel::jit
