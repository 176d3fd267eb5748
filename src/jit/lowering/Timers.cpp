// A rewrite that fuses ops moves their bodies into one, locations and all. So the numbers that are
// found anywhere inside an op tell which ops it was made from.

#include "jit/lowering/Timers.h"

#include "jit/lowering/Checker.h"
#include "jit/runtime/Stopwatch.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>
#include <set>

using namespace mlir;

namespace keel::jit {
namespace {

/// Tells the OpaqueLocs that hold the number of a unit from any others.
struct UnitNumber {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(UnitNumber)
};

void addUnitsOf(Operation *op, std::set<size_t> &numbers) {
  op->getLoc()->walk([&](Location location) {
    if (auto opaque = dyn_cast<OpaqueLoc>(location);
        opaque && opaque.getUnderlyingTypeID() == TypeID::get<UnitNumber>())
      numbers.insert(opaque.getUnderlyingLocation());
    return WalkResult::advance();
  });
}

SourceOp sourceOpOf(Operation *op) {
  SourceOp source{op->getName().getStringRef().str(), "", 0};
  if (auto place = placeOf(op)->findInstanceOf<FileLineColLoc>()) {
    source.file = place.getFilename().str();
    source.line = place.getLine();
  }
  return source;
}

bool isOfDialect(Operation *op, std::initializer_list<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

/// Whether it can take time, which scalar arithmetic, constants and changes of shape do not.
bool doesWork(Operation *op) {
  static constexpr StringLiteral free[] = {
      "arith.constant",      "tensor.empty",          "tensor.dim",     "tensor.cast",
      "tensor.expand_shape", "tensor.collapse_shape", "tensor.extract", "tosa.const"};
  auto isArray = llvm::IsaPred<TensorType, BaseMemRefType>;
  if (isOfDialect(op, {"llvm"}) || llvm::is_contained(free, op->getName().getStringRef()))
    return false;
  return op->getNumRegions() != 0 || isa<CallOpInterface>(op) ||
         llvm::any_of(op->getOperandTypes(), isArray) ||
         llvm::any_of(op->getResultTypes(), isArray);
}

/// A loop over whole arrays, such as the steps of a simulation. Timers inside a loop over elements
/// would take more time than it does.
bool isControlFlowAroundArrays(Operation *op) {
  auto findArrayOp = [](Operation *inner) {
    return isOfDialect(inner, {"linalg", "tosa"}) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return isOfDialect(op, {"scf", "affine"}) && op->walk(findArrayOp).wasInterrupted();
}

bool needsTimer(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return abi::isKernel(call.getCallee()) ||
           (!call.getCallee().starts_with(abi::prefix) && originOf(op).starts_with("func.call"));
  return op->getNumRegions() != 0 || op->getName().getStringRef() == "memref.copy";
}

} // namespace

Timers::Timers(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isPublic() && !function.isExternal())
      publicFunctions.push_back({sourceOpOf(function)});
    number(function);
  }
}

void Timers::number(Operation *parent) {
  MLIRContext *context = parent->getContext();
  for (Region &region : parent->getRegions()) {
    for (Operation &op : region.getOps()) {
      if (!doesWork(&op))
        continue;
      Location tag =
          OpaqueLoc::get(units.size(), TypeID::get<UnitNumber>(), UnknownLoc::get(context));
      auto mark = [&](Operation *part) {
        part->setLoc(FusedLoc::get(context, {part->getLoc(), tag}));
      };
      units.push_back({sourceOpOf(&op), isControlFlowAroundArrays(&op)});
      if (units.back().isOpen) {
        mark(&op);
        number(&op);
      } else {
        op.walk(mark);
      }
    }
  }
}

void Timers::findTimed(Operation *parent,
                       function_ref<void(Operation *, std::vector<size_t>)> found) const {
  for (Region &region : parent->getRegions()) {
    for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
      if (!needsTimer(&op))
        continue;
      std::set<size_t> numbers;
      addUnitsOf(&op, numbers);
      if (isOfDialect(&op, {"scf", "affine"}) &&
          llvm::any_of(numbers, [&](size_t number) { return units[number].isOpen; }))
        findTimed(&op, found);
      else
        op.walk([&](Operation *inner) { addUnitsOf(inner, numbers); });
      if (!numbers.empty())
        found(&op, {numbers.begin(), numbers.end()});
    }
  }
}

TimedOps Timers::insert(ModuleOp module) const {
  TimedOps timed = publicFunctions;
  std::map<std::vector<size_t>, int64_t> timers;
  DenseSet<std::pair<Block *, int64_t>> started;
  auto time = [&](Operation *op, std::vector<size_t> numbers) {
    auto [entry, isNew] = timers.try_emplace(std::move(numbers), timed.size());
    if (isNew) {
      std::vector<SourceOp> &ops = timed.emplace_back();
      for (size_t number : entry->first)
        ops.push_back(units[number].op);
    }
    Checks none;
    Checker builder(op, none);
    // An op that has become several still runs once.
    bool isFirst = started.insert({op->getBlock(), entry->second}).second;
    Value earlier =
        builder.ask(isFirst ? abi::startTimer : abi::resumeTimer, builder.index(entry->second));
    builder.setInsertionPointAfter(op);
    builder.ask(abi::resumeTimer, earlier);
  };
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (!abi::isKernel(function.getName()))
      findTimed(function, time);
  return timed;
}

} // namespace keel::jit
