// The ops are copied to a module of their own, which is compiled like any other and run once. So
// they give the bits that they would in a call.

#include "jit/schedule/Weights.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"
#include "jit/lowering/Constants.h"
#include "jit/lowering/Lowering.h"
#include "jit/runtime/Call.h"
#include "jit/runtime/Code.h"
#include "jit/schedule/Fusion.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace keel::jit {
namespace {

using linalg::GenericOp;

/// How many bytes more than their sources all the results may take. A model may have been quantised
/// because it would not fit otherwise.
constexpr int64_t maxGrowth = 1 << 28;
/// The most points or elements of one op, since nothing interrupts it.
constexpr double maxPoints = 1 << 28;

constexpr StringLiteral entryName = "weights";

int64_t sizeOf(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return type.getNumElements() * bytesOf(type.getElementType());
}

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

bool isShort(ArrayRef<int64_t> extents) {
  return ShapedType::isStaticShape(extents) && llvm::product_of(extents, 1.0) <= maxPoints;
}

/// Whether `op` needs nothing but its inputs, and ends soon.
bool canRunAhead(Operation *op) {
  auto visit = [](Operation *part) {
    auto structured = dyn_cast<linalg::LinalgOp>(part);
    bool isFit = !isa<LoopLikeOpInterface, SymbolUserOpInterface>(part) &&
                 (!structured || isShort(structured.getStaticLoopRanges())) &&
                 llvm::all_of(part->getResultTypes(), [](Type type) {
                   auto shaped = dyn_cast<ShapedType>(type);
                   return !shaped || (shaped.hasRank() && isShort(shaped.getShape()));
                 });
    return isFit ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !isa<linalg::IndexOp>(op) && isMemoryEffectFree(op) && !op->walk(visit).wasInterrupted();
}

/// What `tensor` is a view, a transposition or a broadcast of. A kernel reads that for free.
Value sourceOf(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    bool isCopy = onlyForwards(op) && cast<GenericOp>(op).getNumDpsInputs() == 1;
    if (!isCopy && !isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op))
      break;
    tensor = op->getOperand(0);
  }
  return tensor;
}

bool isWorthKeeping(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getDefiningOp();
  return type && !type.getEncoding() && type.getNumElements() != 0 &&
         takesWholeBytes(type.getElementType()) && !matchPattern(op, m_Constant()) &&
         !isa<tensor::EmptyOp>(op) && !onlyForwards(op);
}

class Precomputation {
public:
  explicit Precomputation(ModuleOp module) : module(module) {
    auto isKnown = [&](Value value) { return known.contains(value.getDefiningOp()); };
    for (Operation *op : collect(module)) {
      auto product = dyn_cast<GenericOp>(op);
      if (llvm::all_of(inputsOf(op), isKnown) && canRunAhead(op))
        known.insert(op);
      else if (product && product.getNumReductionLoops() != 0 && product.getNumDpsInputs() == 2)
        for (Value input : llvm::map_range(product.getInputs(), sourceOf))
          if (isKnown(input) && isWorthKeeping(input) && !weights.contains(input))
            choose(input);
    }
  }

  LogicalResult run(std::vector<ExternalConstant> &computed) {
    if (weights.empty())
      return success();
    std::optional<Lowered> lowered = lower(*outline(), ModuleOp(), {});
    if (!lowered)
      return failure();
    std::vector<ExternalConstant> results;
    llvm::StringMap<void *> addresses;
    for (auto [number, weight] : llvm::enumerate(weights)) {
      auto bytes = allocateConstant(sizeOf(weight));
      addresses[nameOf(number)] = bytes->getBufferStart();
      results.push_back({(abi::constant + nameOf(number)).str(), std::move(bytes)});
    }
    if (!execute(std::move(*lowered), Imports(std::move(addresses), {})))
      return success();

    for (auto [weight, result] : llvm::zip(weights.takeVector(), results)) {
      ImplicitLocOpBuilder builder(weight.getLoc(), weight.getDefiningOp());
      Value buffer = declare(builder, module, result.symbol, weight, /*isConstant=*/true);
      weight.replaceAllUsesWith(bufferization::ToTensorOp::create(
          builder, weight.getType(), buffer, /*restrict=*/true, /*writable=*/false));
    }
    computed = std::move(results);
    return success();
  }

private:
  static std::string nameOf(size_t number) { return "weights." + std::to_string(number); }

  void choose(Value weight) {
    SetVector<Operation *> added;
    auto add = [&](Value value) {
      if (!needed.contains(value.getDefiningOp()))
        added.insert(value.getDefiningOp());
    };
    add(weight);
    int64_t more = sizeOf(weight);
    for (size_t next = 0; next < added.size();) {
      Operation *op = added[next++];
      llvm::for_each(inputsOf(op), add);
      if (ElementsAttr elements; matchPattern(op, m_Constant(&elements)) && !elements.isSplat())
        more -= sizeOf(op->getResult(0));
    }
    if (growth + more > maxGrowth)
      return;
    growth += more;
    needed.insert_range(added);
    weights.insert(weight);
  }

  /// An external global of `parent` with room for `tensor`.
  static Value declare(ImplicitLocOpBuilder &builder, ModuleOp parent, StringRef name, Value tensor,
                       bool isConstant) {
    auto shaped = cast<ShapedType>(tensor.getType());
    auto type = MemRefType::get(shaped.getShape(), shaped.getElementType());
    auto top = OpBuilder::atBlockBegin(parent.getBody());
    memref::GlobalOp::create(top, builder.getLoc(), name, /*sym_visibility=*/StringAttr(), type,
                             /*initial_value=*/Attribute(), isConstant,
                             /*alignment=*/IntegerAttr());
    return memref::GetGlobalOp::create(builder, type, name);
  }

  /// A module whose one function writes each of the weights to a global.
  OwningOpRef<ModuleOp> outline() {
    OwningOpRef<ModuleOp> own = ModuleOp::create(module.getLoc());
    auto builder = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), own->getBody());
    builder.setInsertionPointToStart(
        func::FuncOp::create(builder, entryName, builder.getFunctionType({}, {})).addEntryBlock());
    DenseMap<Value, size_t> numbers;
    for (auto [number, weight] : llvm::enumerate(weights))
      numbers[weight] = number;
    IRMapping copies;
    for (Operation *op :
         llvm::make_filter_range(known, [&](Operation *each) { return needed.contains(each); })) {
      builder.clone(*op, copies);
      for (Value result : op->getResults()) {
        if (!numbers.contains(result))
          continue;
        Value buffer =
            declare(builder, *own, nameOf(numbers[result]), result, /*isConstant=*/false);
        bufferization::MaterializeInDestinationOp::create(
            builder, TypeRange(), copies.lookup(result), buffer, /*restrict=*/false,
            /*writable=*/true);
      }
    }
    func::ReturnOp::create(builder);
    return own;
  }

  /// Whatever goes wrong here will go wrong again with the user's module, and be reported then.
  static bool execute(Lowered lowered, const Imports &imports) {
    Code code;
    code.constants = std::move(lowered.constants);
    std::unique_ptr<LoadedObject> loaded;
    if (llvm::errorToBool(generateCode(*lowered.module, {entryName}, imports, code)) ||
        llvm::errorToBool(link(code, imports).moveInto(loaded)))
      return false;
    auto entry = reinterpret_cast<PackedFunction>(loaded->find(entrySymbol(entryName)));
    auto isInterrupted = [] { return false; };
    return Call(isInterrupted, /*threads=*/1)
               .run([&] { entry(nullptr); }, code.object.frameBytes) == Call::Outcome::Returned;
  }

  ModuleOp module;
  /// The ops that depend only on constants, each after its inputs, and those that `weights` need.
  SetVector<Operation *> known;
  DenseSet<Operation *> needed;
  SetVector<Value> weights;
  int64_t growth = 0;
};

} // namespace

LogicalResult precomputeWeights(ModuleOp module, std::vector<ExternalConstant> &computed) {
  return Precomputation(module).run(computed);
}

} // namespace keel::jit
