#include "compat/bytecode/Ops.h"

namespace keel::bytecode {
namespace {

namespace has = mlir::bytecode::OpEncodingMask;

class OpChecker {
public:
  OpChecker(File &file, unsigned maxDepth)
      : file(file), maxDepth(maxDepth), valuesLeft(file.read(Section::kIR).size()) {}

  void run() {
    Bytes bytes = file.read(Section::kIR);
    Region top;
    checkBlock(bytes, top);
    bytes.expectEnd("the ops");
  }

private:
  struct Value {
    size_t numUses = 0;
    /// How many uses its use-list order needs.
    size_t numOrdered = 0;
  };

  /// The top level has depth zero, and neither blocks nor values that anything can refer to.
  struct Region {
    unsigned depth = 0;
    size_t numBlocks = 0, nextValue = 0;
  };

  void checkRegion(Bytes &bytes, unsigned depth) {
    Region region{depth, bytes.count("blocks"), values.size()};
    if (!region.numBlocks)
      return;
    size_t first = values.size(), numValues = bytes.count("values");
    // Or each of many nested regions could claim all the room.
    if (numValues > valuesLeft)
      return bytes.fail("the regions announce more values than they hold");
    valuesLeft -= numValues;
    values.resize(first + numValues);
    for (size_t left = region.numBlocks; left && !bytes.isDamaged(); --left)
      checkBlock(bytes, region);

    if (region.nextValue != values.size())
      bytes.fail("a region holds another number of values than it announces");
    // MLIR ignores the order of fewer than two uses.
    for (const Value &value : llvm::drop_begin(values, first))
      if (value.numUses > 1 && value.numOrdered > value.numUses)
        bytes.fail("a use-list order has more uses than its value");
    values.resize(first);
  }

  void checkBlock(Bytes &bytes, Region &region) {
    auto [numOps, hasArguments] = bytes.numberAndFlag();
    if (hasArguments) {
      size_t count = bytes.count("arguments");
      for (size_t left = count; left; --left) {
        bool hasLocation = bytes.numberAndFlag().second;
        if (hasLocation || file.version < Version::kElideUnknownBlockArgLocation)
          bytes.number();
      }
      if (file.version >= Version::kUseListOrdering && bytes.byte())
        checkUseListOrders(bytes, region, count);
      region.nextValue += count;
    }
    for (size_t left = bytes.checkCount(numOps, "ops"); left && !bytes.isDamaged(); --left)
      checkOp(bytes, region);
  }

  void checkOp(Bytes &bytes, Region &region) {
    /*name*/ bytes.number();
    uint8_t parts = bytes.byte();
    if (((parts & has::kHasUseListOrders) && file.version < Version::kUseListOrdering) ||
        ((parts & has::kHasProperties) && file.version < Version::kNativePropertiesEncoding))
      return bytes.fail("an op has a part that this version of the format lacks");
    auto countIf = [&](uint8_t part, const char *things) {
      return parts & part ? bytes.count(things) : 0;
    };

    /*location*/ bytes.number();
    if (parts & has::kHasAttrs)
      bytes.number();
    if (parts & has::kHasProperties)
      bytes.number();
    size_t numResults = countIf(has::kHasResults, "results");
    for (size_t left = numResults; left; --left)
      bytes.number();
    for (size_t left = countIf(has::kHasOperands, "operands"); left; --left)
      if (uint64_t index = bytes.number(); bytes.checkIndex(index, values.size(), "value"))
        ++values[index].numUses;
    for (size_t left = countIf(has::kHasSuccessors, "successors"); left; --left)
      bytes.checkIndex(bytes.number(), region.numBlocks, "block");
    if (parts & has::kHasUseListOrders)
      checkUseListOrders(bytes, region, numResults);
    region.nextValue += numResults;
    if (parts & has::kHasInlineRegions)
      checkRegionsOfOp(bytes, region.depth + 1);
  }

  void checkRegionsOfOp(Bytes &bytes, unsigned depth) {
    auto [count, isIsolated] = bytes.numberAndFlag();
    if (!count)
      return bytes.fail("an op announces regions and has none");
    if (depth > maxDepth)
      return bytes.fail("regions nest more than " + llvm::Twine(maxDepth) + " levels deep");
    auto checkEach = [&](Bytes &regions) {
      for (size_t left = regions.checkCount(count, "regions"); left && !bytes.isDamaged(); --left)
        checkRegion(regions, depth);
    };
    if (!isIsolated)
      return checkEach(bytes);

    std::vector<Value> outer = std::exchange(values, {});
    if (file.version < Version::kLazyLoading) {
      checkEach(bytes);
    } else if (bytes.byte() == Section::kIR) {
      Bytes section = bytes.takeBlob();
      checkEach(section);
      section.expectEnd("an op's regions");
    } else {
      bytes.fail("the regions of an op are missing");
    }
    values = std::move(outer);
  }

  /// The orders of some of the `count` values that `region` defines next.
  void checkUseListOrders(Bytes &bytes, const Region &region, size_t count) {
    for (size_t left = count > 1 ? bytes.count("use-list orders") : 1; left; --left) {
      uint64_t which = count > 1 ? bytes.number() : 0;
      if (!bytes.checkIndex(which, count, "value"))
        return;
      uint64_t highest = 0;
      for (size_t uses = bytes.checkCount(bytes.numberAndFlag().first, "uses"); uses; --uses)
        highest = std::max(highest, bytes.number());
      if (size_t index = region.nextValue + which; index < values.size())
        values[index].numOrdered =
            std::max(values[index].numOrdered, llvm::SaturatingAdd<uint64_t>(highest, 1));
    }
  }

  File &file;
  unsigned maxDepth;
  size_t valuesLeft;
  /// Those in scope, by their numbers.
  std::vector<Value> values;
};

} // namespace

void checkOps(File &file, unsigned maxRegionDepth) { OpChecker(file, maxRegionDepth).run(); }

} // namespace keel::bytecode
