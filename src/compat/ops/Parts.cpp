#include "compat/ops/Parts.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpDefinition.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {

bool isListed(StringRef name, StringRef names) {
  return llvm::any_of(llvm::split(names, ' '), [&](StringRef listed) {
    return listed.consume_back("*") ? name.starts_with(listed) : name == listed;
  });
}

std::optional<OperandRange> operandGroup(Operation *op, unsigned index) {
  if (!op->hasTrait<OpTrait::AttrSizedOperandSegments>())
    return op->getOperands().drop_front(std::min(index, op->getNumOperands()));
  SmallVector<int64_t> sizes = integersOf(op, "operandSegmentSizes");
  if (index >= sizes.size() || *llvm::min_element(sizes) < 0 ||
      llvm::sum_of(sizes) != op->getNumOperands())
    return std::nullopt;
  return op->getOperands().slice(llvm::sum_of(ArrayRef(sizes).take_front(index)), sizes[index]);
}

size_t countOf(Operation *op, unsigned group) {
  std::optional<OperandRange> operands = operandGroup(op, group);
  return operands ? operands->size() : 0;
}

size_t lengthOf(Operation *op, StringRef name) {
  Attribute attribute = op->getAttr(name);
  if (auto dense = dyn_cast_if_present<DenseArrayAttr>(attribute))
    return dense.getSize();
  if (auto elements = dyn_cast_if_present<DenseElementsAttr>(attribute))
    return elements.size();
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  return array ? array.size() : 0;
}

SmallVector<int64_t> integersOf(Operation *op, StringRef name) {
  Attribute attribute = op->getAttr(name);
  if (auto narrow = dyn_cast_if_present<DenseI32ArrayAttr>(attribute))
    return SmallVector<int64_t>(narrow.asArrayRef());
  if (auto wide = dyn_cast_if_present<DenseI64ArrayAttr>(attribute))
    return SmallVector<int64_t>(wide.asArrayRef());
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  SmallVector<int64_t> integers;
  for (Attribute element : array ? array.getValue() : ArrayRef(attribute))
    if (auto integer = dyn_cast_if_present<IntegerAttr>(element))
      integers.push_back(integer.getValue().sextOrTrunc(64).getSExtValue());
  return integers;
}

} // namespace keel
