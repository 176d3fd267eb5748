#include "compat/ops/OpCheck.h"

#include "compat/ops/Parts.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace keel {

OpCheck needs(const char *what, bool (*isMet)(Operation *)) {
  return [=](Operation *op) -> LogicalResult {
    return isMet(op) ? success() : op->emitOpError("needs ") << what;
  };
}

OpCheck notNegative(const char *attribute) {
  return [=](Operation *op) -> LogicalResult {
    if (llvm::all_of(integersOf(op, attribute), [](int64_t value) { return value >= 0; }))
      return success();
    return op->emitOpError("needs a '") << attribute << "' that is not negative";
  };
}

OpCheck holdsMaps(const char *list) {
  return [=](Operation *op) -> LogicalResult {
    auto maps = op->getAttrOfType<ArrayAttr>(list);
    if (!maps || llvm::all_of(maps, llvm::IsaPred<AffineMapAttr>))
      return success();
    return op->emitOpError("needs affine maps in '") << list << "'";
  };
}

static LogicalResult checkLength(Operation *op, StringRef list, size_t needed,
                                 const Twine &things) {
  if (lengthOf(op, list) >= needed)
    return success();
  return op->emitOpError("needs an entry in '") << list << "' for each of its " << needed << " "
                                                << things << ", but has " << lengthOf(op, list);
}

OpCheck entryForEach(unsigned group, const char *list) {
  return [=](Operation *op) { return checkLength(op, list, countOf(op, group), "such operands"); };
}

OpCheck entryForEach(const char *leader, const char *list) {
  return [=](Operation *op) {
    return checkLength(op, list, lengthOf(op, leader), Twine("entries in '") + leader + "'");
  };
}

OpCheck entryForEachIfGiven(unsigned group, const std::vector<const char *> &lists) {
  return [=](Operation *op) {
    return success(llvm::all_of(lists, [&](const char *list) {
      return !op->hasAttr(list) || succeeded(entryForEach(group, list)(op));
    }));
  };
}

OpCheck entryForEachSuccessor(unsigned first, const char *list) {
  return [=](Operation *op) {
    size_t count = op->getNumSuccessors() - std::min(first, op->getNumSuccessors());
    return checkLength(op, list, count, "cases");
  };
}

OpCheck operandForEach(const char *list, unsigned group) {
  return [=](Operation *op) -> LogicalResult {
    if (!operandGroup(op, group) || countOf(op, group) >= lengthOf(op, list))
      return success();
    return op->emitOpError("needs an operand for each entry in '") << list << "'";
  };
}

OpCheck operandForEachDynamic(const char *list, unsigned group) {
  return [=](Operation *op) -> LogicalResult {
    size_t needed = llvm::count(integersOf(op, list), ShapedType::kDynamic);
    if (!operandGroup(op, group) || countOf(op, group) == needed)
      return success();
    return op->emitOpError("needs one operand for each dynamic entry in '") << list << "'";
  };
}

OpCheck splitBy(unsigned group, const char *list) {
  return [=](Operation *op) -> LogicalResult {
    SmallVector<int64_t> sizes = integersOf(op, list);
    if (!operandGroup(op, group) || (llvm::all_of(sizes, [](int64_t size) { return size >= 0; }) &&
                                     size_t(llvm::sum_of(sizes)) == countOf(op, group)))
      return success();
    return op->emitOpError("needs '") << list << "' to add up to its number of such operands";
  };
}

OpCheck madeByOps(const std::vector<unsigned> &groups) {
  return [=](Operation *op) -> LogicalResult {
    for (unsigned group : groups)
      if (auto operands = operandGroup(op, group);
          operands && llvm::any_of(*operands, llvm::IsaPred<BlockArgument>))
        return op->emitOpError("needs a data operand to come from a data op, not a block argument");
    return success();
  };
}

} // namespace keel
