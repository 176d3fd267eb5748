// IR on which a pass of MLIR 22 crashes. The linker sends the making of each pass manager through
// here, so that the checks hold whoever runs the pass.

#include "compat/PassOptions.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/LoopUtils.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace keel {
namespace {

std::string optionOf(Pass *pass, StringRef name) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pass->printAsTextualPipeline(stream);
  for (auto [option, value] : splitOptions(StringRef(text).split('{').second.rtrim('}')))
    if (option == name)
      return value.str();
  return {};
}

/// The pass skips its own check of the nest when either number is 0.
LogicalResult checkGpuMapping(Pass *pass, Operation *function) {
  uint64_t blocks = 0, threads = 0;
  StringRef(optionOf(pass, "gpu-block-dims")).getAsInteger(10, blocks);
  StringRef(optionOf(pass, "gpu-thread-dims")).getAsInteger(10, threads);
  if (blocks && threads)
    return success();
  for (auto loop : function->getRegion(0).getOps<affine::AffineForOp>()) {
    SmallVector<affine::AffineForOp> nest;
    affine::getPerfectlyNestedLoops(nest, loop);
    size_t most = std::min<size_t>(nest.size(), 3);
    if (blocks + threads == 0 || blocks + threads > most)
      return loop.emitOpError("cannot be mapped by ")
             << pass->getArgument() << ": 'gpu-block-dims' and 'gpu-thread-dims' must add up to "
             << (most == 1 ? "" : "between 1 and ") << most;
  }
  return success();
}

/// What the kernel has that the experimental iterators cannot take, or nothing.
StringRef obstacleToIterators(linalg::LinalgOp kernel) {
  unsigned sparseInputs = 0;
  bool isSparse = false, readsDense = false, hasDenseLevel = false;
  for (OpOperand &operand : kernel->getOpOperands()) {
    auto encoding = sparse_tensor::getSparseTensorEncoding(operand.get().getType());
    if (!encoding) {
      readsDense |= kernel.getRank(&operand) && kernel.payloadUsesValueFromOperand(&operand);
      continue;
    }
    isSparse = true;
    sparseInputs += kernel.isDpsInput(&operand);
    hasDenseLevel |= llvm::any_of(encoding.getLvlTypes(), sparse_tensor::isDenseLT);
  }
  if (isSparse && readsDense)
    return "reads a dense tensor";
  if (sparseInputs > 1 && (hasDenseLevel || kernel.getNumReductionLoops()))
    return "has several sparse inputs, and a reduction or a dense level";
  return "";
}

LogicalResult checkSparseKernels(Pass *pass, Operation *root) {
  if (optionOf(pass, "sparse-emit-strategy") != "sparse-iterator")
    return success();
  WalkResult result = root->walk([](linalg::LinalgOp kernel) -> WalkResult {
    if (kernel->getName().getStringRef() != "linalg.generic")
      return WalkResult::advance();
    if (StringRef obstacle = obstacleToIterators(kernel); !obstacle.empty())
      return kernel.emitOpError(obstacle) << ", which 'sparse-emit-strategy=sparse-iterator' "
                                             "cannot lower";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// Whether there is a func.func whose uses cannot be found.
bool hidesUsesOfFunction(Operation *root) {
  auto check = [&](Operation *op) {
    return WalkResult(success(op->getName().getStringRef() != "func.func" ||
                              SymbolTable::getSymbolUses(op, root).has_value()));
  };
  return root->walk(check).wasInterrupted();
}

/// Some passes take for granted that each op has a dialect. Others that they can find the uses of a
/// symbol, which they cannot if such an op has one region, since it might be a symbol table.
LogicalResult checkUnknownDialects(StringRef pass, Operation *root) {
  bool needsDialects = pass == "math-extend-to-supported-types" || pass == "xegpu-vector-linearize";
  bool normalizes = pass == "normalize-memrefs";
  if (!needsDialects && !normalizes && pass != "inline" && pass != "duplicate-function-elimination")
    return success();
  Operation *found = nullptr;
  root->walk([&](Operation *op) {
    if (!op->getDialect() && (needsDialects || op->getNumRegions() == 1))
      found = op;
    return WalkResult(success(!found));
  });
  if (!found || (normalizes && !hidesUsesOfFunction(root)))
    return success();
  return found->emitOpError("is of an unregistered dialect")
         << (needsDialects ? "" : " and has one region") << ", which " << pass << " cannot take";
}

class InputChecks final : public PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *op) override {
    StringRef name = pass->getArgument();
    if ((name == "convert-affine-for-to-gpu" && failed(checkGpuMapping(pass, op))) ||
        (name == "sparsification" && failed(checkSparseKernels(pass, op))) ||
        (op->getContext()->allowsUnregisteredDialects() && failed(checkUnknownDialects(name, op))))
      signalPassFailure(pass);
  }
};

} // namespace

#define KEEL_MANAGER_OF_TEXT                                                                       \
  "_ZN4mlir11PassManagerC1EPNS_11MLIRContextEN4llvm9StringRefENS_13OpPassManager7NestingE"
#define KEEL_MANAGER_OF_NAME                                                                       \
  "_ZN4mlir11PassManagerC1ENS_13OperationNameENS_13OpPassManager7NestingE"

using ManagerOfText = void(PassManager *, MLIRContext *, StringRef, OpPassManager::Nesting);
ManagerOfText realManagerOfText asm("__real_" KEEL_MANAGER_OF_TEXT);
ManagerOfText managerOfText asm("__wrap_" KEEL_MANAGER_OF_TEXT);

using ManagerOfName = void(PassManager *, OperationName, OpPassManager::Nesting);
ManagerOfName realManagerOfName asm("__real_" KEEL_MANAGER_OF_NAME);
ManagerOfName managerOfName asm("__wrap_" KEEL_MANAGER_OF_NAME);

void managerOfText(PassManager *self, MLIRContext *context, StringRef anchor,
                   OpPassManager::Nesting nesting) {
  realManagerOfText(self, context, anchor, nesting);
  self->addInstrumentation(std::make_unique<InputChecks>());
}

void managerOfName(PassManager *self, OperationName anchor, OpPassManager::Nesting nesting) {
  realManagerOfName(self, anchor, nesting);
  self->addInstrumentation(std::make_unique<InputChecks>());
}

} // namespace keel
