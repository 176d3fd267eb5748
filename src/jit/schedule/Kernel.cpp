// The frame of a kernel: its function, its steps and its loops.

#include "jit/schedule/Kernel.h"

#include "jit/lowering/Checker.h"
#include "jit/runtime/Team.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// A call would show in the time of a kernel up to this.
constexpr int64_t maxInlinedWork = 16;
/// A loop of up to this many turns becomes straight code, if it is unrolled at all.
constexpr int64_t maxStraightTurns = 9;
constexpr uint64_t maxShortTurns = 1 << 14;

/// Keeps LLVM from unrolling and vectorising on its own, which would only cost time.
Attribute loopAnnotation(Builder &builder, const Index &turns, int64_t copies) {
  BoolAttr yes = builder.getBoolAttr(true);
  int64_t known = turns.known().value_or(0);
  if (copies > 1 && known <= maxStraightTurns)
    copies = known;
  // A loop for the turns that are left over would cost the main one registers.
  LLVM::LoopUnrollAttr unroll;
  if (copies > 1 && known % copies == 0)
    unroll = LLVM::LoopUnrollAttr::get(builder.getContext(), {}, builder.getI32IntegerAttr(copies),
                                       {}, {}, {}, {}, {});
  return LLVM::LoopAnnotationAttr::get(builder.getContext(), /*disableNonforced=*/yes, {}, {},
                                       unroll, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
}

} // namespace

func::FuncOp KernelLibrary::adopt(OwningOpRef<func::FuncOp> kernel, StringRef prefix) {
  llvm::hash_code hash = llvm::hash_combine(prefix, kernel->getFunctionType());
  kernel->getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::IgnoreLocations));
  });
  for (auto &[_, other] : llvm::make_range(byHash.equal_range(hash)))
    if (OperationEquivalence::isRegionEquivalentTo(&kernel->getBody(), &other.getBody(),
                                                   OperationEquivalence::IgnoreLocations))
      return other;
  kernel->setName((prefix + Twine(byHash.size())).str());
  module.push_back(*kernel);
  return byHash.emplace(hash, kernel.release())->second;
}

KernelBuilder::KernelBuilder(const ImplicitLocOpBuilder &caller, KernelLibrary &library)
    : ImplicitLocOpBuilder(caller), library(library), caller(caller) {}

void KernelBuilder::build(ArrayRef<Index> extents, const Index &work,
                          function_ref<void(const Point &, Index)> run) {
  Index count = 1;
  for (const Index &extent : extents)
    count = count * extent;
  bool isShared = !count.is(1) && work.known().value_or(INT64_MAX) >= 2 * Team::minWork;
  Values arguments = {Index(0).materialize(*this), count.materialize(*this),
                      work.materialize(*this)};
  // Without steps there is nothing to divide.
  Index inner = max(extents.back(), 1);

  OwningOpRef<func::FuncOp> kernel =
      func::FuncOp::create(getLoc(), "", getFunctionType(ValueRange(arguments).getTypes(), {}));
  kernel->setPrivate();
  if (!isScalar && work.known().value_or(INT64_MAX) > maxInlinedWork)
    kernel.get()->setAttr("passthrough", getStrArrayAttr({"noinline", abi::optimizedKernel}));
  entry = kernel->addEntryBlock();
  setInsertionPointToStart(entry);
  setInsertionPoint(func::ReturnOp::create(*this));
  Index first = 0, end = count;
  if (isShared) {
    first = {*this, kernel->getArgument(0)};
    end = {*this, kernel->getArgument(1)};
  }
  if (extents.size() == 1) {
    run({first}, end - first);
  } else {
    Index firstRow = first / inner;
    repeat(divideCeil(end, inner) - firstRow, [&](const Index &turn) {
      Index row = firstRow + turn, rowStart = row * inner;
      Point point = delinearize(row, extents.drop_back());
      point.push_back(isShared ? max(first, rowStart) - rowStart : 0);
      run(point, isShared ? min(end - rowStart, inner) - point.back() : inner);
    });
  }
  for (Value buffer : buffers)
    memref::DeallocOp::create(*this, buffer);

  arguments.append(isolate(*kernel));
  func::CallOp::create(caller,
                       library.adopt(std::move(kernel), isShared ? abi::sharedKernel : abi::kernel),
                       arguments);
}

Values KernelBuilder::isolate(func::FuncOp kernel) {
  Values captured;
  auto top = OpBuilder::atBlockBegin(entry);
  DenseMap<Value, Value> inside;
  kernel.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (kernel.getBody().isAncestor(value.getParentRegion()))
        continue;
      Value &replacement = inside[value];
      if (!replacement && matchPattern(value, m_Constant())) {
        replacement = top.clone(*value.getDefiningOp())->getResult(0);
      } else if (!replacement) {
        replacement = entry->addArgument(value.getType(), getLoc());
        captured.push_back(value);
      }
      operand.set(replacement);
    }
  });
  kernel.setType(getFunctionType(entry->getArgumentTypes(), {}));
  return captured;
}

SmallVector<Index> KernelBuilder::extentsOf(const Nest &nest, ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(loops, [&](unsigned loop) { return extentOf(nest, loop); });
}

Monomial KernelBuilder::argument(const Monomial &number) {
  // A copy that nothing folds before the kernel has been cut out.
  return Monomial(
      arith::AddIOp::create(*this, number.materialize(*this), Index(0).materialize(*this))
          .getResult());
}

Value KernelBuilder::equal(const Index &a, const Index &b) {
  Value left = a.materialize(*this), right = b.materialize(*this);
  return createOrFold<arith::CmpIOp>(Predicate::eq, left, right);
}

Value KernelBuilder::select(Value condition, Value a, Value b) {
  return createOrFold<arith::SelectOp>(condition, a, b);
}

Point KernelBuilder::delinearize(Index position, ArrayRef<Index> extents) {
  Point point(extents.size());
  for (size_t next = extents.size(); next-- > 0;) {
    point[next] = next == 0 ? position : position % extents[next];
    position = next == 0 ? 0 : position / extents[next];
  }
  return point;
}

void KernelBuilder::when(Value condition, function_ref<void()> then) {
  if (matchPattern(condition, m_Zero()))
    return;
  InsertionGuard guard(*this);
  if (!matchPattern(condition, m_One()))
    setInsertionPointToStart(scf::IfOp::create(*this, condition).thenBlock());
  then();
}

void KernelBuilder::repeat(const Index &turns, function_ref<void(Index)> turn) {
  repeat(turns, {}, [&](Index counter, const Values &) {
    turn(counter);
    return Values();
  });
}

Values KernelBuilder::repeat(const Index &turns, Values values,
                             function_ref<Values(Index, Values)> turn, int64_t unroll) {
  if (turns.is(0) || turns.is(1))
    return turns.is(0) ? values : turn(0, values);
  Value zero = Index(0).materialize(*this), end = turns.materialize(*this);
  // A loop that is seen to be short needs no safepoint inside. LLVM would fold the bound away.
  if (!turns.known() && turns.bound() <= maxShortTurns)
    end = min(Index(*this, hide(end)), turns.bound()).materialize(*this);
  auto loop = scf::ForOp::create(*this, zero, end, Index(1).materialize(*this), values,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  if (!isScalar)
    loop->setAttr("loop_annotation", loopAnnotation(*this, turns, unroll));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  values = turn({*this, loop.getInductionVar()}, Values(loop.getRegionIterArgs()));
  scf::YieldOp::create(*this, values);
  // Following each address through the outer loops would take LLVM longer than all else.
  if (unroll == 1 && !loop.getBody()->getOps<scf::ForOp>().empty()) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(loop.getInductionVar().getUses()));
    setInsertionPointToStart(loop.getBody());
    Value hidden = hide(loop.getInductionVar());
    for (OpOperand *use : uses)
      use->set(hidden);
  }
  return loop.getResults();
}

Values KernelBuilder::repeat(ArrayRef<unsigned> loops, ArrayRef<Index> extents, Point point,
                             Values values, function_ref<Values(const Point &, Values)> turn,
                             int64_t unroll) {
  if (loops.empty())
    return turn(point, std::move(values));
  // The whole of a small window is unrolled, but of longer loops only the innermost.
  Index volume = 1;
  for (const Index &extent : extents)
    volume = extent.known() ? volume * min(extent, maxStraightTurns + 1) : maxStraightTurns + 1;
  bool isUnrolled = loops.size() == 1 || *volume.known() <= maxStraightTurns;
  auto inner = [&](Index counter, Values running) {
    point[loops.front()] = counter;
    return repeat(loops.drop_front(), extents.drop_front(), point, std::move(running), turn,
                  unroll);
  };
  return repeat(extents.front(), std::move(values), inner, isUnrolled ? unroll : 1);
}

SmallVector<Strip> KernelBuilder::strips(const Index &start, const Index &length,
                                         const Monomial &extent, int64_t width, int64_t lanes) {
  SmallVector<Strip> all;
  // A size that is negative, or has wrapped around, lies behind a check that fails.
  if (extent.factor <= 0)
    return all;
  if (!extent.isKnown() || extent.factor >= width)
    all.push_back({start, length / width, width});
  if (extent.factor % width == 0)
    return all;
  Index left = length % width, end = start + length;
  if (extent.isKnown()) {
    all.push_back({end - extent.factor % width, min(left, 1), extent.factor % width});
    return all;
  }
  if (lanes < width)
    all.push_back({end - left, left / lanes, lanes});
  if (lanes > 1 && extent.factor % lanes != 0)
    all.push_back({end - left % lanes, left % lanes, 1});
  return all;
}

} // namespace keel::jit
