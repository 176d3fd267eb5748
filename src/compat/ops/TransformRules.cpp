#include "compat/ops/TransformRules.h"

#include "compat/Limits.h"
#include "compat/ops/Parts.h"
#include "compat/ops/Scripts.h"

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/IndexingMapOpInterface.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "llvm/Config/llvm-config.h"

#include <mutex>

using namespace mlir;
using namespace mlir::transform;

// No test can count on a stray read to crash.
static_assert(LLVM_VERSION_MAJOR == 22, "see whether UNSTEADY in the tests still needs its rules");

namespace keel {
namespace {

/// A transform that is about to be applied.
struct Step {
  Operation *op;
  TransformState &state;

  /// The ops of the first handle, or else the whole payload.
  SmallVector<Operation *> targets() const {
    if (!op->getNumOperands())
      return {state.getTopLevel()};
    if (!isa<TransformHandleTypeInterface>(op->getOperand(0).getType()))
      return {};
    return llvm::to_vector(state.getPayloadOps(op->getOperand(0)));
  }

  SmallVector<Attribute> parameters() const {
    SmallVector<Attribute> all;
    for (Value operand : op->getOperands())
      if (isa<TransformParamTypeInterface>(operand.getType()))
        llvm::append_range(all, state.getParams(operand));
    return all;
  }

  SmallVector<int64_t> integers(StringRef name) const { return integersOf(op, name); }
};

/// Gives what the step needs and lacks, or nothing.
using Check = std::function<std::string(const Step &)>;

Check needs(const char *what, bool (*isMet)(const Step &)) {
  return [=](const Step &step) { return isMet(step) ? "" : what; };
}

/// Dynamic entries pass.
Check between(const char *attribute, int64_t least, int64_t most = INT64_MAX) {
  return [=](const Step &step) -> std::string {
    bool mayBeDynamic = StringRef(attribute).starts_with("static_");
    for (int64_t value : step.integers(attribute))
      if ((value < least || value > most) && !(mayBeDynamic && ShapedType::isDynamic(value)))
        return llvm::formatv("'{0}' to be at {1} {2}, not {3}", attribute,
                             value < least ? "least" : "most", value < least ? least : most, value);
    return {};
  };
}

Check nonZero(const char *attribute) {
  return [=](const Step &step) -> std::string {
    if (!llvm::is_contained(step.integers(attribute), 0))
      return {};
    return llvm::formatv("'{0}' not to be 0", attribute);
  };
}

Check eachTarget(const char *what, bool (*isFit)(Operation *)) {
  return [=](const Step &step) -> std::string {
    for (Operation *target : step.targets())
      if (!isFit(target))
        return llvm::formatv("a target {0}, unlike this {1}", what, target->getName());
    return {};
  };
}

/// Compares the integers in `attribute` with the number of loops of each target that has loops.
Check fitsLoops(const char *attribute, bool (*fits)(ArrayRef<int64_t>, int64_t numLoops)) {
  return [=](const Step &step) -> std::string {
    for (Operation *target : step.targets()) {
      auto tileable = dyn_cast<TilingInterface>(target);
      int64_t numLoops = tileable ? tileable.getLoopIteratorTypes().size() : 0;
      if (tileable && !fits(step.integers(attribute), numLoops))
        return llvm::formatv("'{0}' to fit the {1} loops of {2}", attribute, numLoops,
                             target->getName());
    }
    return {};
  };
}

bool namesLoops(ArrayRef<int64_t> positions, int64_t numLoops) {
  return llvm::all_of(positions, [=](int64_t each) { return each >= 0 && each < numLoops; });
}

/// MLIR drops the entries for loops that do not exist.
bool ordersLoops(ArrayRef<int64_t> order, int64_t numLoops) {
  return llvm::is_contained(order, ShapedType::kDynamic) ||
         namesLoops(order.take_front(numLoops), numLoops);
}

bool sizesLoops(ArrayRef<int64_t> sizes, int64_t numLoops) {
  return llvm::all_of(sizes.drop_front(std::min<size_t>(numLoops, sizes.size())),
                      [](int64_t size) { return size == 0; });
}

bool tilesALoop(ArrayRef<int64_t> sizes, int64_t numLoops) {
  return llvm::any_of(sizes.take_front(numLoops), [](int64_t size) { return size != 0; });
}

/// Applies one of two checks, by whether `attribute` is there and is no empty list.
Check ifGiven(const char *attribute, Check given, Check absent = {}) {
  return [=, given = std::move(given), absent = std::move(absent)](const Step &step) {
    bool isGiven =
        isa_and_present<UnitAttr>(step.op->getAttr(attribute)) || !step.integers(attribute).empty();
    const Check &check = isGiven ? given : absent;
    return check ? check(step) : "";
  };
}

Check tilesALoopIfGiven(const char *sizes) { return ifGiven(sizes, fitsLoops(sizes, tilesALoop)); }

/// The positions that are true in 'scalable_sizes'.
SmallVector<size_t> scalablePositions(const Step &step) {
  SmallVector<size_t> positions;
  if (auto flags = step.op->getAttrOfType<DenseBoolArrayAttr>("scalable_sizes"))
    for (auto [position, isScalable] : llvm::enumerate(flags.asArrayRef()))
      if (isScalable)
        positions.push_back(position);
  return positions;
}

bool scalesNoZero(const Step &step) {
  SmallVector<int64_t> sizes = step.integers("static_sizes");
  return llvm::all_of(scalablePositions(step), [&](size_t each) { return sizes[each] != 0; });
}

/// The sizes for packing and unpacking are those of a tensor, not of loops.
bool scalesOnlyLoops(const Step &step) {
  return scalablePositions(step).empty() || llvm::all_of(step.targets(), [&](Operation *target) {
           auto tileable = dyn_cast<TilingInterface>(target);
           return !tileable || target->getName().getStringRef().ends_with("pack") ||
                  lengthOf(step.op, "scalable_sizes") <= tileable.getLoopIteratorTypes().size();
         });
}

/// Sizes that are parameters are computed at once, by dividing the loop's range.
bool dividesRange(const Step &step) {
  if (!isa<TransformParamTypeInterface>(step.op->getResult(0).getType()))
    return true;
  return llvm::all_of(step.targets(), [&](Operation *target) {
    auto indexed = dyn_cast<IndexingMapOpInterface>(target);
    SmallVector<int64_t> ranges = indexed ? indexed.getStaticLoopRanges() : SmallVector<int64_t>();
    size_t dimension = llvm::sum_of(step.integers("dimension"));
    return dimension >= ranges.size() || ShapedType::isDynamic(ranges[dimension]) ||
           ranges[dimension] >= std::max<int64_t>(llvm::sum_of(step.integers("divisor")), 1);
  });
}

/// Call it after hasSizesForParameters().
bool hasNonZeroSize(const Step &step) {
  auto isConstant = [](int64_t size) { return size > 0; };
  SmallVector<Attribute> parameters = step.parameters();
  return parameters.empty() || llvm::any_of(step.integers("static_num_threads"), isConstant) ||
         llvm::any_of(step.integers("static_tile_sizes"), isConstant) ||
         llvm::any_of(step.op->getOperands().drop_front().getTypes(),
                      llvm::IsaPred<TransformHandleTypeInterface>) ||
         llvm::any_of(parameters,
                      [](Attribute size) { return cast<IntegerAttr>(size).getValue() != 0; });
}

bool hasPayloadForEachResult(const Step &step) {
  Value handle = step.op->getOperand(0);
  size_t count = isa<TransformValueHandleTypeInterface>(handle.getType())
                     ? llvm::range_size(step.state.getPayloadValues(handle))
                     : step.targets().size() + step.parameters().size();
  return count >= step.op->getNumResults();
}

bool hasSizesForParameters(const Step &step) {
  return llvm::all_of(step.parameters(), [](Attribute parameter) {
    auto size = dyn_cast<IntegerAttr>(parameter);
    return size && !size.getValue().isNegative();
  });
}

bool hasNoValueHandle(const Step &step) {
  return llvm::none_of(step.op->getOperandTypes(),
                       llvm::IsaPred<TransformValueHandleTypeInterface>);
}

bool hasResultsForPayload(const Step &step) {
  return llvm::all_of(step.state.getPayloadValues(step.op->getOperand(0)), llvm::IsaPred<OpResult>);
}

/// A sequence that is included from there sees the patterns too.
bool mayHavePdlPatterns(const Step &step) {
  Operation *script = step.op;
  while (script->getParentOp())
    script = script->getParentOp();
  auto stopAtPatterns = [](Operation *op) {
    return WalkResult(failure(op->getName().getStringRef() == "transform.with_pdl_patterns"));
  };
  return script->walk<WalkOrder::PreOrder>(stopAtPatterns).wasInterrupted();
}

bool namesAnOutput(const Step &step) {
  return llvm::all_of(step.targets(), [&](Operation *target) {
    auto tied = dyn_cast<DestinationStyleOpInterface>(target);
    return !tied || llvm::all_of(step.integers("reduction_position"), [&](int64_t position) {
      return position >= 0 && position < tied.getNumDpsInits();
    });
  });
}

std::string checkScriptAtItsStart(const Step &step) {
  return isa_and_present<TransformOpInterface>(step.op->getParentOp()) ? ""
                                                                       : findLackInScript(step.op);
}

struct Rule {
  /// As for isListed(), without the leading "transform.".
  const char *ops;
  std::vector<Check> checks;
};

std::vector<Rule> makeRules() {
  Check hasParent =
      eachTarget("inside another op", [](Operation *op) { return op->getParentOp() != nullptr; });
  Check hasLoops = eachTarget("with at least one loop", [](Operation *op) {
    auto tileable = dyn_cast<TilingInterface>(op);
    return !tileable || !tileable.getLoopIteratorTypes().empty();
  });
  return {
      {"structured.fuse structured.pack* structured.pad* structured.split structured.tile_using_* "
       "structured.vectorize xegpu.*",
       {needs("its parameters to be integers that are not negative", hasSizesForParameters)}},
      {"alternatives func.cast_and_call", {hasParent}},
      {"bufferization.buffer_loop_hoisting",
       {eachTarget("with a region", [](Operation *op) { return op->getNumRegions() > 0; })}},
      {"get_consumers_of_result", {between("result_number", 0)}},
      {"get_producer_of_operand", {between("operand_number", 0)}},
      {"loop.outline",
       {eachTarget(
           "inside a function",
           [](Operation *op) { return bool(op->getParentOfType<FunctionOpInterface>()); })}},
      {"loop.pipeline", {nonZero("iteration_interval")}},
      {"loop.unroll loop.unroll_and_jam", {between("factor", 1, maxCopies)}},
      {"match.structured.body",
       {needs("'reduction_position' to be that of an output", namesAnOutput)}},
      {"match.structured.result",
       {eachTarget("with results", [](Operation *op) { return op->getNumResults() > 0; })}},
      {"memref.make_loop_independent tensor.make_loop_independent", {nonZero("num_loops")}},
      {"named_sequence sequence with_pdl_patterns", {checkScriptAtItsStart}},
      {"pdl_match", {needs("a transform.with_pdl_patterns around it", mayHavePdlPatterns)}},
      {"replicate", {needs("handles to ops, or parameters", hasNoValueHandle)}},
      {"split_handle",
       {ifGiven("overflow_result",
                needs("payload for each of its results, if one takes the overflow",
                      hasPayloadForEachResult))}},
      {"structured.continuous_tile_sizes structured.multitile_sizes",
       {between("target_size", 1), between("divisor", 1), fitsLoops("dimension", namesLoops)}},
      {"structured.fuse",
       {ifGiven("use_forall", fitsLoops("static_tile_sizes", tilesALoop),
                fitsLoops("static_tile_sizes", sizesLoops)),
        fitsLoops("static_tile_interchange", ordersLoops)}},
      {"structured.gpu.map_copy_to_threads",
       {between("total_num_threads", 1), nonZero("desired_bit_alignment"), hasLoops}},
      {"structured.multitile_sizes", {needs("a loop no shorter than its 'divisor'", dividesRange)}},
      {"structured.pad", {nonZero("static_pad_to_multiple_of")}},
      {"structured.promote",
       {needs("an entry in 'mapping'",
              [](const Step &step) {
                return !step.op->hasAttr("mapping") || lengthOf(step.op, "mapping");
              })}},
      {"structured.rewrite_in_destination_passing_style",
       {eachTarget("that is a tensor.from_elements, tensor.generate or tensor.pad",
                   [](Operation *op) {
                     return isListed(op->getName().getStringRef(),
                                     "tensor.from_elements tensor.generate tensor.pad");
                   })}},
      {"structured.split",
       {between("static_chunk_sizes", 1),
        ifGiven("multiway",
                needs("a handle to its sizes in order to be multiway",
                      [](const Step &step) { return step.op->getNumOperands() > 1; }))}},
      {"structured.tile_reduction_using_*",
       {fitsLoops("reduction_dims", namesLoops), between("tile_sizes", 0),
        between("num_threads", 0),
        ifGiven("num_threads", fitsLoops("num_threads", tilesALoop),
                fitsLoops("tile_sizes", tilesALoop))}},
      {"structured.tile_using_for",
       {fitsLoops("interchange", ordersLoops),
        needs("its scalable sizes not to be 0", scalesNoZero)}},
      {"structured.tile_using_forall",
       {between("static_num_threads", 0), between("static_tile_sizes", 0),
        tilesALoopIfGiven("static_num_threads"), tilesALoopIfGiven("static_tile_sizes"),
        needs("a size that is not 0", hasNonZeroSize)}},
      {"structured.vectorize",
       {between("static_vector_sizes", 1),
        needs("a loop for each size, if any is scalable", scalesOnlyLoops)}},
      {"tune.alternatives",
       {needs("one parameter to select a region",
              [](const Step &step) {
                return !step.op->getNumOperands() || !step.parameters().empty();
              })}},
      {"xegpu.get_desc_op xegpu.insert_prefetch",
       {needs("a value that an op defines", hasResultsForPayload)}},
      {"xegpu.set_op_layout_attr", {between("index", 0)}},
  };
}

using Concept = TransformOpInterface::Concept;

struct CheckedTransform {
  decltype(Concept::apply) applyAsBefore = nullptr;
  SmallVector<const Check *> checks;
};

/// By the op's class. The entries last as long as the process.
auto &checkedTransforms = *new DenseMap<TypeID, CheckedTransform>;
std::mutex checkedTransformsMutex;

DiagnosedSilenceableFailure applyChecked(const Concept *model, Operation *op,
                                         TransformRewriter &rewriter, TransformResults &results,
                                         TransformState &state) {
  std::unique_lock lock(checkedTransformsMutex);
  CheckedTransform transform = checkedTransforms.lookup(op->getName().getTypeID());
  lock.unlock();
  for (const Check *check : transform.checks)
    if (std::string lack = (*check)({op, state}); !lack.empty())
      return emitSilenceableFailure(op) << "'" << op->getName() << "' needs " << lack;
  return transform.applyAsBefore(model, op, rewriter, results, state);
}

} // namespace

void checkBeforeApplying(RegisteredOperationName name) {
  StringRef shortName = name.getStringRef();
  Concept *model =
      shortName.consume_front("transform.") ? name.getInterface<TransformOpInterface>() : nullptr;
  if (!model || model->apply == applyChecked)
    return;
  static const auto &rules = *new auto(makeRules());
  std::lock_guard lock(checkedTransformsMutex);
  auto [entry, isNew] = checkedTransforms.try_emplace(name.getTypeID(), model->apply);
  for (const Rule &rule : isNew ? ArrayRef(rules) : ArrayRef<Rule>())
    if (isListed(shortName, rule.ops))
      llvm::append_range(entry->second.checks, llvm::make_pointer_range(rule.checks));
  if (!entry->second.checks.empty())
    model->apply = applyChecked;
}

} // namespace keel
