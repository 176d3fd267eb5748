#include "extras/Inlining.h"

#include "context/Inspection.h"
#include "context/Verify.h"
#include "extras/Bindings.h"
#include "ir/DefaultArguments.h"
#include "lifetime/BulkEdit.h"
#include "lifetime/Copy.h"
#include "lifetime/EditSupport.h"
#include "lifetime/Recorder.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {
namespace {

/// Has MLIR inline into a module of its own, while the dialects are asked about the real place.
/// A dialect with no opinion does not object, since the user has asked for this very inlining.
class Workbench final : public InlinerInterface {
public:
  Workbench(const Position &position, Location location)
      : InlinerInterface(location.getContext()), position(position), place(resolve(position)),
        module(ModuleOp::create(location)) {}

  OpBuilder builder() { return OpBuilder::atBlockEnd(module->getBody()); }

  /// Calls `inlineIt`, which inlines `source` at `site` in the place of its results. Then moves the
  /// ops to the real place, and returns what stands for those results.
  SmallVector<ValueRef> run(Operation *site, const RegionRef &source,
                            function_ref<LogicalResult()> inlineIt) {
    isCall = isa<CallOpInterface>(site);
    checkPlace(source);
    OpBuilder atEnd = builder();
    Operation *sink =
        UnrealizedConversionCastOp::create(atEnd, site->getLoc(), TypeRange(), site->getResults());
    Boundary call(Context::of(source.op));
    // A method of an op in `source` may be asked, and `place` may lie in another tree.
    if (Inspection reading(OpRef(ownerOf(place.block), place.tree), "the inliner");
        !call.run(inlineIt))
      call.failAs(PyExc_ValueError, obstacle ? "it cannot be inlined here, because of " +
                                                   printed(obstacle->getName()) + " at " +
                                                   printed(obstacle->getLoc())
                                             : "it cannot be inlined here");
    SmallVector<Value> results(sink->getOperands());
    sink->erase();
    site->erase();
    graft();
    return llvm::map_to_vector(results,
                               [&](Value value) { return ValueRef::reached(value, place.tree); });
  }

  bool isLegalToInline(Operation *call, Operation *callable, bool isCopy) const override {
    return !getInterfaceFor(call) || InlinerInterface::isLegalToInline(call, callable, isCopy) ||
           blame(callable);
  }
  bool isLegalToInline(Region *to, Region *from, bool isCopy, IRMapping &mapping) const override {
    Operation *holder = real(to)->getParentOp();
    return !getInterfaceFor(holder) ||
           InlinerInterface::isLegalToInline(real(to), from, isCopy, mapping) || blame(holder);
  }
  bool isLegalToInline(Operation *op, Region *to, bool isCopy, IRMapping &mapping) const override {
    return !getInterfaceFor(op) ||
           InlinerInterface::isLegalToInline(op, real(to), isCopy, mapping) || blame(op);
  }

  void handleTerminator(Operation *op, ValueRange results) const override {
    if (isKnownReturn(op))
      return InlinerInterface::handleTerminator(op, results);
    for (auto [result, value] : llvm::zip(results, op->getOperands()))
      Value(result).replaceAllUsesWith(value);
  }
  void handleTerminator(Operation *op, Block *next) const override {
    if (isKnownReturn(op))
      return InlinerInterface::handleTerminator(op, next);
    if (!leavesRegion(op))
      return;
    OperationState branch(op->getLoc(), "cf.br");
    branch.addOperands(op->getOperands());
    branch.addSuccessors(next);
    OpBuilder(op).create(branch);
    op->erase();
  }
  bool allowSingleBlockOptimization(iterator_range<Region::iterator> blocks) const override {
    Operation *last = &blocks.begin()->back();
    if (!isKnownReturn(last))
      return leavesRegion(last);
    return getInterfaceFor(last)->allowSingleBlockOptimization(blocks);
  }

  /// Unlike a branch, or llvm.unreachable.
  static bool leavesRegion(Operation *terminator) {
    if (terminator->hasTrait<OpTrait::ReturnLike>() ||
        isa<RegionBranchTerminatorOpInterface>(terminator))
      return true;
    Dialect *dialect = terminator->getDialect();
    return !terminator->getNumSuccessors() && !isa_and_present<DialectInlinerInterface>(dialect);
  }

private:
  Region *real(Region *region) const {
    return region == &module.get().getBodyRegion() ? place.block->getParent() : region;
  }
  /// Dialects know what to do with the terminators of functions, but not with those of any region.
  bool isKnownReturn(Operation *op) const {
    return isCall && !op->getNumSuccessors() && getInterfaceFor(op);
  }
  bool blame(Operation *op) const { return obstacle = op, false; }

  void checkPlace(const RegionRef &source) {
    Region &region = source.get();
    Operation *holder = ownerOf(place.block);
    checkNotAfterTerminator(position);
    for (Block &block : region) {
      checkDepth(regionDepth(place.block) + regionHeight(&block));
      if (!block.mightHaveTerminator())
        throwValueError("a block of {0} has no terminator", source.op->getName());
    }
    if (region.hasOneBlock() && allowSingleBlockOptimization(region))
      return;
    if (holder->hasTrait<OpTrait::SingleBlock>())
      throwValueError("it needs several blocks, and {0} can hold only one", holder->getName());
    if (!holder->getContext()->isOperationRegistered("cf.br"))
      throwValueError("it needs several blocks, and this context does not have the cf dialect");
  }

  /// Nothing here can fail any more.
  void graft() {
    Region &made = module->getBodyRegion();
    ContextBase &context = position.block.context();
    BlockRef head(place.block, place.tree);
    SmallVector<OpRef> tail;
    SmallVector<Block *> blocks(llvm::make_pointer_range(llvm::drop_begin(made)));
    if (!blocks.empty()) {
      for (Operation &op : llvm::make_range(place.before, place.block->end()))
        tail.emplace_back(&op, place.tree);
    }
    Destination destination(context, &position, /*regionDepth=*/0);
    for (Operation &op : llvm::make_early_inc_range(made.front())) {
      op.remove();
      destination.adopt(&op);
    }
    if (blocks.empty())
      return;
    for (Block *block : blocks)
      made.getBlocks().remove(block);
    adoptBlocks(regionOf(head), place.block->getNextNode(), blocks);
    spliceOps(BlockRef(blocks.back(), place.tree), tail, {});
  }

  Position position;
  Place place;
  OwningOpRef<ModuleOp> module;
  bool isCall = false;
  mutable Operation *obstacle = nullptr;
};

/// Checks that ops at `position` may use `values` and all that `region` takes from around it.
void checkUses(const Position &position, const RegionRef &region, ArrayRef<ValueRef> values) {
  Destination destination(region.op.context(), &position, /*regionDepth=*/0);
  Mapping captures =
      findCaptures({}, llvm::to_vector(llvm::make_pointer_range(region.get())), region.op.tree());
  for (const ValueRef &value : llvm::make_first_range(captures.values))
    destination.use(value, "the region");
  for (const ValueRef &value : values)
    destination.use(value, "an argument");
}

void checkExits(const RegionRef &region, TypeRange types) {
  for (Block &block : region.get())
    if (block.mightHaveTerminator() && Workbench::leavesRegion(&block.back()) &&
        !llvm::equal(block.back().getOperandTypes(), types))
      throwValueError("{0} at {1} does not give values of the types ({2})", block.back().getName(),
                      block.back().getLoc(),
                      llvm::join(llvm::map_range(types, printed<Type>), ", "));
}

SmallVector<ValueRef> inlineBlocks(const RegionRef &region, ArrayRef<ValueRef> arguments,
                                   const Position &position) {
  verifyOrThrow(region.op, "A region of several blocks must be valid to be inlined");
  Context::of(region.op).loadDialectOf("cf.br");
  checkUses(position, region, arguments);
  Region &source = region.get();
  SmallVector<Type> types;
  for (Block &block : source)
    if (block.mightHaveTerminator() && Workbench::leavesRegion(&block.back()))
      types = llvm::to_vector(block.back().getOperandTypes());
  checkExits(region, types);

  Workbench bench(position, source.getLoc());
  OpBuilder builder = bench.builder();
  Operation *site = UnrealizedConversionCastOp::create(builder, source.getLoc(), types, {});
  auto values = llvm::map_to_vector(arguments, std::mem_fn(&ValueRef::get));
  return bench.run(site, region, [&] {
    return inlineRegion(bench, InlinerConfig().getCloneCallback(), &source, site, values,
                        site->getResults());
  });
}

SmallVector<ValueRef> inlineRegionAt(const RegionRef &region, const ValuesArgument &given,
                                     nb::handle ip, const MappingArgument &mapping) {
  SmallVector<ValueRef> arguments = readValues(given.object, "arguments");
  const Position *current = resolvePosition(ip);
  if (!current)
    throwValueError(
        "an insertion point is needed: pass ip=, or call this in `with InsertionPoint`");
  Position position = *current;
  if (region.get().empty())
    throwValueError("the region has no block");
  Block &entry = region.get().front();
  if (entry.getNumArguments() != arguments.size())
    throwValueError("the region has {0} arguments, but `arguments` has {1} values",
                    entry.getNumArguments(), arguments.size());
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    checkSameContext(region.op.context(), argument, "an argument");
    // In a conversion, the copies will be converted in turn.
    if (Type type = entry.getArgument(index).getType();
        argument.get().getType() != type && !Recorder::of(region.op.context(), region.op.get()))
      throwValueError("arguments[{0}] has type {1}, but the region's argument has type {2}", index,
                      argument.get().getType(), type);
  }
  if (region.get().hasOneBlock() && (entry.empty() || !entry.back().getNumSuccessors()))
    return cloneBodyWith(BlockRef(&entry, region.op.tree()), arguments, position, mapping);
  if (!mapping.object.is_none())
    throwValueError("mapping can be given only for a region without branches; clone it first");
  return inlineBlocks(region, arguments, position);
}

} // namespace

Operation *findCallee(const OpRef &ref) {
  auto call = cast<CallOpInterface>(ref.get());
  auto name = dyn_cast_if_present<FlatSymbolRefAttr>(
      dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee()));
  Operation *table = name ? SymbolTable::getNearestSymbolTable(call) : nullptr;
  // MLIR would search the whole table for each call. A conversion drops the index as often.
  if (table && table->getNumRegions() == 1 && table->getRegion(0).hasOneBlock() &&
      !Recorder::of(ref.context(), table))
    return ref.context().lists.symbolsOf(&table->getRegion(0).front())->find(name.getAttr());
  Operation *callee = nullptr;
  Boundary search(Context::of(ref));
  search.finish(search.run([&] { callee = call.resolveCallable(); }), "Unable to find the callee");
  return callee;
}

SmallVector<ValueRef> inlineCall(const OpRef &ref) {
  ContextBase &context = ref.context();
  Context::of(ref).loadDialectOf("cf.br");
  Operation *found = findCallee(ref);
  auto callable = dyn_cast_if_present<CallableOpInterface>(found);
  if (!callable)
    throwValueError("the callee of {0} is not known", ref->getName());
  OpRef callee = OpRef::reached(found, ref.tree());
  verifyOrThrow(callee, "The callee is invalid");
  Region *body = callable.getCallableRegion();
  if (!body || body->empty())
    throwValueError("the callee is only a declaration");
  RegionRef region{callee, body->getRegionNumber()};

  Operation *call = ref.get();
  Position position{BlockRef(blockAround(call), ref.tree()), ref};
  if (isErased(context, call) || call->getNumRegions())
    throwValueError("{0} has regions, or has been replaced", call->getName());
  for (Operation *user : call->getUsers())
    if (!isErased(context, user))
      TreeLock::checkWhole(context, user);
  checkUses(position, region, {});
  checkExits(region, callable.getResultTypes());

  Workbench bench(position, call->getLoc());
  Operation *site = bench.builder().clone(*call);
  SmallVector<ValueRef> results = bench.run(site, region, [&] {
    return mlir::inlineCall(bench, InlinerConfig().getCloneCallback(), cast<CallOpInterface>(site),
                            callable, body);
  });
  replaceOp(ref, results);
  return results;
}

void bindInlining() {
  Class(classes.region)
      .method(
          "inline", inlineRegionAt, nb::arg("arguments") = nb::tuple(), nb::kw_only(),
          insertionPointArg(), mappingArg(),
          "Copies the ops to `ip` or the current insertion point, with `arguments` for those of "
          "the region, and returns the values that it would have yielded.");
}

} // namespace keel
