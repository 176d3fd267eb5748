#include "jit/schedule/Schedule.h"

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Collect.h"
#include "jit/schedule/Fusion.h"
#include "jit/schedule/Product.h"
#include "jit/schedule/Sweep.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// As generic ops, copies can take any layout, be fused and be shared among threads.
void generalizeCopies(ModuleOp module) {
  for (auto copy : collect<memref::CopyOp>(module)) {
    if (!llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<MemRefType>))
      continue;
    OpBuilder builder(copy);
    linalg::makeMemRefCopyOp(builder, copy.getLoc(), copy.getSource(), copy.getTarget());
    copy.erase();
  }
}

OpOperand &outputOf(GenericOp op) { return *op.getDpsInitOperand(0); }

/// The loop of `nest` that its output would best be contiguous along, if it has a preference.
std::optional<unsigned> preferredLoop(const Nest &nest, const Constants &constants) {
  constexpr double minChannels = 4;
  SmallVector<unsigned> parallel = nest.loopsWhere(
      [&](unsigned loop) { return !nest.loops[loop].isReduction && nest.loops[loop].extent != 1; });
  if (parallel.size() < 2)
    return std::nullopt;
  auto isConstant = [&](const Read &read) { return !read.root || constants.bytesIn(read.root); };

  // A product gives vectors along a loop of its weights. These are constant, or slide in a window.
  const Body &body = nest.step.ops ? nest.step : nest.finish;
  for (unsigned side : llvm::seq<unsigned>(nest.step.reads.size() == 2 ? 2 : 0)) {
    const Read &weights = body.reads[side], &data = body.reads[1 - side];
    bool slides = llvm::any_of(parallel, [&](unsigned loop) {
      return !weights.movesWith(loop) && llvm::any_of(nest.reductionLoops(), [&](unsigned k) {
        return nest.loops[k].extent != 1 && data.strides[loop].divide(data.strides[k]) &&
               data.strides[loop].estimate() < (data.strides[k] * nest.loops[k].extent).estimate();
      });
    });
    for (unsigned loop : llvm::reverse(parallel))
      if ((isConstant(weights) || slides) && weights.movesWith(loop) && !data.movesWith(loop) &&
          nest.loops[loop].extent.estimate() >= minChannels)
        return loop;
  }
  // Any other op keeps the order of its data, so a transposition is put off until it is needed.
  for (const Read &read : body.reads)
    if (!isConstant(read) &&
        llvm::all_of(parallel, [&](unsigned loop) { return read.movesWith(loop); }))
      return *llvm::min_element(parallel, [&](unsigned a, unsigned b) {
        return read.strides[a].estimate() < read.strides[b].estimate();
      });
  return std::nullopt;
}

/// Whether the reads and writes of a kernel may come on the other side of `op`.
bool isTransparent(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return isMemoryEffectFree(op) || isa<memref::AllocOp, memref::DeallocOp>(op) ||
         (call && call.getCallee() == abi::require);
}

class Scheduler {
public:
  Scheduler(ModuleOp module, Constants &constants, const Target &target, ArrayRef<GenericOp> ops)
      : ops(ops), target(target), scheduled(ops.begin(), ops.end()), constants(constants),
        aliases(module), views(scheduled), packer(constants), library(module) {}

  void run() {
    for (GenericOp op : ops) {
      if (copiesConstantAhead(op))
        fused.insert(op);
      else
        chooseLayouts(op);
    }
    SmallVector<Group, 0> groups;
    for (GenericOp op : ops)
      if (op.getNumReductionLoops() != 0)
        groups.push_back(fuseAround(op));
    for (GenericOp op : ops)
      if (op.getNumReductionLoops() == 0 && !fused.contains(op))
        groups.push_back({{op}, nestOf(op)});

    for (Group &group : groups) {
      // Buffers are freed after their last use, which for those of the first ops now comes later.
      Operation *last = group.ops.back();
      for (Operation &between : llvm::make_early_inc_range(
               llvm::make_range(group.ops.front()->getIterator(), last->getIterator())))
        if (isa<memref::DeallocOp>(between))
          between.moveAfter(last);
      ImplicitLocOpBuilder caller(locationOf(group), last);
      build(caller, group.nest, /*mayAssume=*/true);
    }
    for (GenericOp op : ops)
      op.erase();
  }

private:
  struct Group {
    SmallVector<GenericOp, 3> ops;
    Nest nest;
  };

  /// Those of the ops in the bodies too, which tell a profile what has been fused.
  static Location locationOf(const Group &group) {
    SmallVector<Location> locations;
    for (GenericOp op : group.ops)
      op->walk<WalkOrder::PreOrder>([&](Operation *part) { locations.push_back(part->getLoc()); });
    return FusedLoc::get(locations.front().getContext(), locations);
  }

  Nest nestOf(GenericOp op) { return {op, views, outputOf(op), target}; }

  /// If `op` only copies a constant, lets the users of the copy read that instead. A reshape has
  /// kept such an op from being fused.
  bool copiesConstantAhead(GenericOp op) {
    Value copy = outputOf(op).get();
    if (!onlyForwards(op) || op.getNumDpsInits() != 1 ||
        !op.getMatchingIndexingMap(&outputOf(op)).isIdentity())
      return false;
    Nest nest = nestOf(op);
    if (nest.finish.reads.size() != 1 || nest.loops.empty())
      return false;
    Read &read = nest.finish.reads.front();
    auto isKnown = [](const Loop &loop) { return loop.extent.isKnown(); };
    if (nest.finish.results.front() != read.value || !llvm::all_of(nest.loops, isKnown) ||
        !packer.canPack(nest, read))
      return false;
    auto writesCopy = [&](Operation *user) {
      return user != op && llvm::any_of(cast<GenericOp>(user).getOutputs(), [&](Value output) {
               return aliases.mayOverlap(output, copy);
             });
    };
    std::optional<SmallVector<Operation *>> users = views.soleUsersOf(copy);
    if (!users || llvm::any_of(*users, writesCopy))
      return false;

    ImplicitLocOpBuilder builder(op.getLoc(), copy.getDefiningOp());
    read.root = builder.clone(*read.root.getDefiningOp())->getResult(0);
    auto redirect = [&] {
      return views.redirect(copy, {read.root, read.offset, views.of(copy).sizes, read.strides});
    };
    if (redirect())
      return true;
    if (!read.movesWith(nest.loops.size() - 1))
      return false;
    packer.pack(nest, read, nest.loops.size() - 1, std::nullopt, builder);
    return redirect();
  }

  void chooseLayouts(GenericOp op) {
    std::optional<unsigned> loop = preferredLoop(nestOf(op), constants);
    if (!loop)
      return;
    for (OpOperand &output : op.getDpsInitsMutable())
      if (std::optional<unsigned> dimension = op.getMatchingIndexingMap(&output).getResultPosition(
              getAffineDimExpr(*loop, op.getContext())))
        views.preferInnermost(output.get(), *dimension);
  }

  /// The elementwise op that comes right before or after `op`, if it is still on its own.
  GenericOp neighbourOf(Operation *op, bool after) {
    do
      op = after ? op->getNextNode() : op->getPrevNode();
    while (op && !scheduled.contains(op) && isTransparent(op));
    auto found = dyn_cast_if_present<GenericOp>(op);
    return found && scheduled.contains(op) && !fused.contains(op) &&
                   found.getNumReductionLoops() == 0
               ? found
               : nullptr;
  }

  bool reads(GenericOp op, Value memref) {
    return llvm::any_of(op.getDpsInputs(), [&](Value input) {
      return isa<MemRefType>(input.getType()) && aliases.mayOverlap(input, memref);
    });
  }

  Group fuseAround(GenericOp op) {
    Group group{{op}, nestOf(op)};
    Value sums = outputOf(op).get(), root = views.of(sums).root;
    // Nobody can tell what an allocation holds after a check has failed.
    GenericOp producer = neighbourOf(op, /*after=*/false);
    if (op.getNumDpsInits() != 1 || !root.getDefiningOp<memref::AllocOp>() || !producer ||
        producer.getOutputs() != op.getOutputs() || reads(producer, sums) || reads(op, sums) ||
        !group.nest.startWith(nestOf(producer)))
      return group;
    group.ops.insert(group.ops.begin(), producer);
    fused.insert(producer);

    GenericOp consumer = neighbourOf(op, /*after=*/true);
    std::optional<SmallVector<Operation *>> users = views.soleUsersOf(root);
    if (!consumer || !users || users->size() != 3 || !llvm::is_contained(*users, consumer) ||
        producer.payloadUsesValueFromOperand(&outputOf(producer)))
      return group;
    for (Value output : consumer.getOutputs())
      if (aliases.mayOverlap(output, sums) || reads(producer, output) || reads(op, output))
        return group;
    for (OpOperand *input : consumer.getDpsInputOperands()) {
      if (isa<MemRefType>(input->get().getType()) && views.of(input->get()).root == root &&
          group.nest.finishWith(Nest(consumer, views, *input, target))) {
        group.ops.push_back(consumer);
        fused.insert(consumer);
      }
    }
    return group;
  }

  /// Builds one kernel for where all of `symbols` are 1, and then moves `caller` to the other case.
  void specialize(ImplicitLocOpBuilder &caller, const Nest &nest, ArrayRef<Value> symbols,
                  bool mayAssume) {
    Value one = arith::ConstantIndexOp::create(caller, 1), holds;
    Nest special = nest;
    for (Value symbol : symbols) {
      Value isOne = arith::CmpIOp::create(caller, arith::CmpIPredicate::eq, symbol, one);
      holds = holds ? arith::AndIOp::create(caller, holds, isOne) : isOne;
      special.assume(symbol, 1);
    }
    auto choice = scf::IfOp::create(caller, holds, /*withElseRegion=*/true);
    caller.setInsertionPoint(choice.thenYield());
    build(caller, special, mayAssume);
    caller.setInsertionPoint(choice.elseYield());
  }

  /// The last strides that are not known. Most often they are 1.
  SetVector<Value> innermostStrides(Nest &nest) {
    SetVector<Value> symbols;
    for (Access *access : nest.accesses()) {
      if (!access->root)
        continue;
      View view = views.of(access->root);
      if (!view.strides.empty() && view.strides.back().factor == 1)
        for (Value symbol : view.strides.back().symbols)
          if (!cast<MemRefType>(access->root.getType()).getLayout().isIdentity() &&
              llvm::any_of(access->strides, [&](const Monomial &stride) {
                return llvm::is_contained(stride.symbols, symbol);
              }))
            symbols.insert(symbol);
    }
    return symbols;
  }

  void build(ImplicitLocOpBuilder caller, Nest nest, bool mayAssume) {
    nest.orderLoops();
    if (SetVector<Value> strides = innermostStrides(nest); !strides.empty() && nest.lanes() > 1) {
      specialize(caller, nest, strides.getArrayRef(), mayAssume);
      mayAssume = false;
    }
    nest.mergeLoops();
    std::optional<Contraction> contraction = findContraction(nest, packer);
    // A product with a single row or column has no use for packing.
    if (contraction && !contraction->isConstant && mayAssume) {
      SmallVector<unsigned> rowLoops = contraction->rowLoops(nest);
      if (Monomial rows = nest.volume(rowLoops); !rows.isKnown() && rows.factor == 1)
        specialize(caller, nest, rows.symbols, /*mayAssume=*/false);
      if (Monomial columns = nest.loops[contraction->n].extent;
          !columns.isKnown() && columns.factor == 1 && !(columns == nest.volume(rowLoops)))
        specialize(caller, nest, columns.symbols, /*mayAssume=*/false);
    }
    KernelBuilder builder(caller, library);
    if (contraction)
      buildProduct(builder, std::move(nest), *contraction, packer);
    else
      buildSweep(builder, std::move(nest), packer);
  }

  ArrayRef<GenericOp> ops;
  const Target &target;
  DenseSet<Operation *> scheduled, fused;
  Constants &constants;
  Aliases aliases;
  Views views;
  ConstantPacker packer;
  KernelLibrary library;
};

} // namespace

void scheduleBuffers(ModuleOp module, Constants &constants, const Target &target) {
  generalizeCopies(module);
  SmallVector<GenericOp> ops;
  for (GenericOp op : collect<GenericOp>(module)) {
    if (!Nest::canDescribe(op) || op->getParentOfType<linalg::LinalgOp>())
      continue;
    if (llvm::is_contained(op.getStaticLoopRanges(), 0))
      op.erase();
    else
      ops.push_back(op);
  }
  if (!ops.empty())
    Scheduler(module, constants, target, ops).run();
}

} // namespace keel::jit
