#include "passes/conversion/Replacements.h"

using namespace mlir;

namespace keel {

SmallVector<Value, 1> Replacements::tell(Value value, Driver &driver) const {
  auto isNews = [&](Value each) {
    return findPutOff(each.getDefiningOp()) &&
           !driver.getImpl().wasOpReplaced(each.getDefiningOp());
  };
  SmallVector<Value, 1> latest;
  for (SmallVector<Value, 2> pending{value}; !pending.empty();) {
    for (Value each : driver.getImpl().lookupOrDefault(pending.pop_back_val(), {}, true)) {
      if (!isNews(each)) {
        latest.push_back(each);
        continue;
      }
      Operation *op = each.getDefiningOp();
      driver.replaceOp(op, findPutOff(op));
      pending.push_back(each);
    }
  }
  return latest;
}

Value Replacements::findReady(Value value, Type type, Driver &driver) const {
  value = followPutOff(value);
  Operation *home = opAround(value);
  if (value.getType() == type && home && !driver.getImpl().wasOpReplaced(home))
    return value;
  // A cast that was made for an earlier op counts, unless something has replaced its input since.
  SmallVector<Value, 1> found = driver.getImpl().lookupOrDefault(value, type, false);
  if (found.size() != 1 || findPutOff(found.front().getDefiningOp()))
    return nullptr;
  Operation *definer = found.front().getDefiningOp();
  auto isStale = [&](Value input) { return findPutOff(input.getDefiningOp()); };
  return isDriversCast(definer) && llvm::any_of(definer->getOperands(), isStale) ? nullptr
                                                                                 : found.front();
}

LogicalResult Replacements::remap(Operation *op, Remapper &remapper, Driver &driver,
                                  Remapper::Groups &groups) const {
  const TypeConverter *converter = remapper.getTypeConverter();
  for (Value value : op->getOperands()) {
    Type wanted = converter ? converter->convertType(value.getType()) : nullptr;
    Value found = wanted ? findReady(value, wanted, driver) : nullptr;
    if (!found)
      break;
    groups.push_back({found});
  }
  if (groups.size() == op->getNumOperands())
    return success();
  for (Value value : op->getOperands())
    tell(value, driver);
  return remapper.remap(op, driver, groups);
}

void Replacements::prepareCommit(Driver &driver) {
  for (Operation *op : order) {
    if (!findPutOff(op) || driver.getImpl().wasOpReplaced(op))
      continue;
    // The driver would take it for a user that stays.
    op->dropAllReferences();
    doomed.push_back(op);
  }
  untold.clear();
}

void Replacements::eraseUntold() {
  for (Operation *op : std::exchange(doomed, {})) {
    op->dropAllUses();
    op->erase();
  }
}

} // namespace keel
