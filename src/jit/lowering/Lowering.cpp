#include "jit/lowering/Lowering.h"

#include "compat/Miscompiles.h"
#include "jit/lowering/Admission.h"
#include "jit/lowering/Atomics.h"
#include "jit/lowering/Collect.h"
#include "jit/lowering/Constants.h"
#include "jit/lowering/Decomposition.h"
#include "jit/lowering/IndexingMaps.h"
#include "jit/lowering/IndirectCalls.h"
#include "jit/lowering/Lifetimes.h"
#include "jit/lowering/Origin.h"
#include "jit/lowering/Snapshots.h"
#include "jit/lowering/math/Expansion.h"
#include "jit/schedule/Destinations.h"
#include "jit/schedule/Fusion.h"
#include "jit/schedule/Schedule.h"
#include "jit/schedule/Weights.h"
#include "passes/Interruption.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace keel::jit {
namespace {

constexpr StringLiteral tosaToLinalg =
    "func.func(tosa-optional-decompositions,tosa-infer-shapes,tosa-make-broadcastable,"
    "tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith{include-apply-rescale},"
    "tosa-to-tensor)";

constexpr StringLiteral canonicalize = "canonicalize";

constexpr StringLiteral simplify = "resolve-shaped-type-result-dims,canonicalize,cse,canonicalize";

constexpr StringLiteral bufferize =
    "func.func(lower-vector-mask),eliminate-empty-tensors,"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},"
    "canonicalize,cse,canonicalize,scf-forall-to-for,expand-realloc,convert-bufferization-to-"
    "memref";

constexpr StringLiteral deallocate =
    "buffer-deallocation-pipeline,convert-bufferization-to-memref,canonicalize";

/// Brings out the loads, stores and divisions that need a check.
constexpr StringLiteral exposeOperations = "func.func(affine-expand-index-ops),lower-affine";

constexpr StringLiteral toLoops =
    "convert-linalg-to-loops,func.func(lower-vector-multi-reduction,lower-vector-mask)";

constexpr StringLiteral toRows = "convert-vector-to-scf{full-unroll}";

constexpr StringLiteral toRealNumbers = "convert-complex-to-standard,canonicalize,cse";

constexpr StringLiteral toLLVM =
    "memref-expand,expand-strided-metadata,lower-affine,"
    "convert-vector-to-llvm{vector-contract-lowering=outerproduct "
    "force-32bit-vector-indices=false},"
    "convert-scf-to-cf,finalize-memref-to-llvm{use-aligned-alloc},convert-to-llvm,"
    "reconcile-unrealized-casts";

StringRef nameOf(Operation *op) { return op->getName().getStringRef(); }

bool isDefinedElsewhere(SymbolOpInterface symbol) {
  if (auto global = dyn_cast<memref::GlobalOp>(*symbol))
    return global.isExternal() && global.isPublic();
  if (auto global = dyn_cast<LLVM::GlobalOp>(*symbol))
    return !global.getValueOrNull() && !global.getInitializerBlock() &&
           llvm::is_contained({LLVM::Linkage::External, LLVM::Linkage::ExternWeak},
                              global.getLinkage());
  return symbol.isDeclaration();
}

void protectTensorArguments(ModuleOp module) {
  for (auto function : module.getOps<FunctionOpInterface>())
    if (function.isPublic())
      for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isa<TensorType>(type))
          function.setArgAttr(index, "bufferization.writable",
                              BoolAttr::get(module.getContext(), false));
}

/// Lifting branches to loops fills unused places with poison, whose address the deallocation
/// would compare and branch on. An empty buffer serves instead.
void replacePoisonBuffers(ModuleOp module) {
  module.walk([](ub::PoisonOp poison) {
    auto type = dyn_cast<BaseMemRefType>(poison.getType());
    if (!type)
      return;
    ImplicitLocOpBuilder builder(poison.getLoc(), poison);
    auto anyValue = [&](int64_t number) -> OpFoldResult {
      if (ShapedType::isDynamic(number))
        return arith::ConstantIndexOp::create(builder, 0).getResult();
      return builder.getIndexAttr(number);
    };
    Value buffer = memref::AllocaOp::create(
        builder, MemRefType::get({0}, type.getElementType(), AffineMap(), type.getMemorySpace()));
    if (auto ranked = dyn_cast<MemRefType>(type); !ranked) {
      buffer = memref::CastOp::create(builder, type, buffer);
    } else if (ranked.isStrided()) {
      auto [strides, offset] = ranked.getStridesAndOffset();
      buffer = memref::ReinterpretCastOp::create(builder, ranked, buffer, anyValue(offset),
                                                 llvm::map_to_vector(ranked.getShape(), anyValue),
                                                 llvm::map_to_vector(strides, anyValue));
    } else {
      return;
    }
    poison.replaceAllUsesWith(buffer);
  });
}

class Lowering {
public:
  Lowering(ModuleOp source, LoweringOptions options) : module(source.clone()), options(options) {
    result.module = module;
  }

  std::optional<Lowered> run(ModuleOp schedule) && {
    for (StringRef dialect : {"affine", "arith", "bufferization", "cf", "func", "linalg", "llvm",
                              "math", "memref", "scf", "tensor", "ub", "vector"})
      module.getContext()->getOrLoadDialect(dialect);
    bool done = accept() && toLinalg() && finish("linalg") &&
                (schedule ? applySchedule(schedule) : fuse()) && finish("scheduled") &&
                toBuffers() && finish("bufferized");
    if (done && toKernels(/*schedules=*/!schedule) && toLoopsAndVectors() && finish("loops") &&
        toLLVMDialect() && finish("llvm"))
      return std::move(result);
    return std::nullopt;
  }

private:
  bool accept() {
    // A module may carry its own schedule.
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (nameOf(&op).starts_with("transform.") || op.hasAttr("transform.with_named_sequence"))
        op.erase();
    recordOrigins(module);
    if (failed(admit(module)))
      return false;
    if (options.profile)
      timers.emplace(module);
    dropMemorySpaces(module);
    snapshotBuffers(module);
    dropPromises(module);
    result.signatures = readSignatures(module);
    resolveIndirectCalls(module);
    passesBuffers = passesBuffersBack(module);
    return true;
  }

  bool toLinalg() {
    auto lowerTosa = [&] { return runPasses(tosaToLinalg); };
    if (contains([](Operation *op) { return nameOf(op).starts_with("tosa."); }) &&
        !lowerTosaExactly(module, lowerTosa))
      return false;
    mapElementwiseOps(module);
    markElementwiseMath(module);
    correctFormulas(module);
    preventUnsoundFolds(module);
    unmaskReductions(module);
    checkShapes(module, result.checks);
    checkViews(module, result.checks);
    checkValueAccesses(module, result.checks);
    separateOperands(module, result.checks);
    splitReducingSlices(module);
    protectTensorArguments(module);
    return true;
  }

  bool fuse() {
    decomposeAggregates(module);
    decomposePadsAndConcats(module, canAssembleInPlace);
    if (!runPasses("linalg-generalize-named-ops"))
      return false;
    preventUnsoundFolds(module);
    if (!runPasses("linalg-inline-scalar-operands," + simplify) ||
        failed(precomputeWeights(module, computedWeights)))
      return false;
    relaxContractions(module);
    fuseElementwise(module);
    if (!runPasses(simplify))
      return false;
    assignDestinations(module);
    decomposePadsAndConcats(module);
    return true;
  }

  bool applySchedule(ModuleOp schedule) {
    bool tilesRightly = llvm::all_of(collect<linalg::LinalgOp>(module), hasPlainIndices);
    transform::TransformOpInterface entry =
        transform::detail::findTransformEntryPoint(schedule, ModuleOp());
    if (!entry || failed(transform::applyTransformNamedSequence(module, entry, ModuleOp(), {})))
      return false;
    hideSliceBounds(module);
    if (failed(verify(module)) || !keptSignatures())
      return false;
    if (!tilesRightly)
      checkShapes(module, result.checks);
    decomposeAggregates(module);
    decomposePadsAndConcats(module);
    splitReducingSlices(module);
    unmaskReductions(module);
    return runPasses(simplify);
  }

  bool toBuffers() {
    dropEmptyCollapses(module);
    if (failed(checkBufferizable(module)) || !runPasses(bufferize))
      return false;
    decomposeIrregularOps(module);
    if (!runPasses(exposeOperations))
      return false;
    dropPromises(module);
    placeAllocas(module);
    relaxAlignments(module);
    checkMemoryAccesses(module, result.checks);
    checkArithmetic(module, result.checks);
    return freeBuffers();
  }

  bool toKernels(bool schedules) {
    Constants constants(module, std::move(computedWeights));
    if (schedules) {
      scheduleBuffers(module, constants, options.target);
      if (!runPasses("cse") || !finish("vectorized"))
        return false;
    }
    if (timers)
      result.timedOps = timers->insert(module);
    result.constants = std::move(constants).extract();
    return true;
  }

  bool freeBuffers() {
    if (passesBuffers || !needsOwnershipAnalysis(module)) {
      manageBuffers(module, result.checks);
      return runPasses("canonicalize");
    }
    if (!runPasses("lift-cf-to-scf"))
      return false;
    replacePoisonBuffers(module);
    // Hoisting would part an alloc from the dealloc that separateOperands() has given it.
    bool mayHoist = collect<memref::DeallocOp>(module).empty();
    return (!mayHoist || runPasses("func.func(buffer-loop-hoisting)")) && runPasses(deallocate);
  }

  bool toLoopsAndVectors() {
    decomposeVectors(module);
    if (!runPasses(toLoops))
      return false;
    orderMaskedTransfers(module);
    accessWholeBytes(module);
    decomposeComplexCasts(module);
    if (!unrollTransfersExactly(module, [&] { return runPasses(toRows); }) ||
        !runPasses(toRealNumbers))
      return false;
    hoistChecks(module);
    return true;
  }

  bool toLLVMDialect() {
    expandToGivenSizes(module);
    updateWholeWords(module);
    decomposeRowAccesses(module);
    roundOnce(module);
    switchOnWholeIndices(module);
    if (!lowerMath())
      return false;
    dropConventions(module);
    prefixSymbols();
    decomposeMath(module);
    if (!runPasses(toLLVM) || failed(checkFullyLowered(module)))
      return false;
    hoistScratchSlots(module);
    return true;
  }

  bool lowerMath() {
    expandMath(module);
    splitNegativePowers(module);
    auto isPower = [](Operation *op) {
      return nameOf(op) == "math.fpowi" || nameOf(op) == "math.ipowi";
    };
    return !contains(isPower) || runPasses("convert-math-to-funcs");
  }

  void prefixSymbols() {
    DenseMap<StringAttr, StringAttr> renamed;
    for (auto symbol : module.getOps<SymbolOpInterface>()) {
      if (isDefinedElsewhere(symbol) || symbol.getName().starts_with(abi::prefix))
        continue;
      auto name = StringAttr::get(module.getContext(), symbolPrefix + symbol.getName());
      renamed[symbol.getNameAttr()] = name;
      symbol.setName(name);
    }
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](FlatSymbolRefAttr reference) {
      Attribute replacement =
          FlatSymbolRefAttr::get(renamed.lookup_or(reference.getAttr(), reference.getAttr()));
      return std::pair(replacement, WalkResult::skip());
    });
    replacer.recursivelyReplaceElementsIn(module);
  }

  /// Calls are made by the signatures that the module had at first. Bufferizing keeps those.
  bool keptSignatures() {
    SymbolTable symbols(module);
    for (const Signature &signature : result.signatures) {
      auto function = symbols.lookup<FunctionOpInterface>(signature.name);
      if (!function || nameOf(function) != "func.func" ||
          function.getNumArguments() != signature.parameters.size() ||
          function.getNumResults() != signature.results.size()) {
        module.emitError("the schedule must leave @")
            << signature.name << " a func.func with the same arguments and results";
        return false;
      }
    }
    return true;
  }

  bool contains(function_ref<bool(Operation *)> matches) {
    auto visit = [&](Operation *op) {
      return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    return module.walk(visit).wasInterrupted();
  }

  /// Canonicalizing has a manager of its own, which collects the patterns of all dialects once.
  bool runPasses(const Twine &pipeline) {
    std::string text = pipeline.str();
    for (StringRef rest = text; !rest.empty();) {
      size_t next = rest.find(canonicalize);
      StringRef part = rest.take_front(next == 0 ? canonicalize.size() : next);
      rest = rest.drop_front(part.size()).ltrim(',');
      auto [entry, isNew] = managers.try_emplace(part, module->getName());
      PassManager &manager = entry->second;
      if (isNew) {
        manager.enableVerifier(false);
        makeInterruptible(manager);
        if (failed(parsePassPipeline(part.rtrim(','), manager)))
          return false;
      }
      if (failed(manager.run(module)))
        return false;
    }
    return true;
  }

  bool finish(StringRef stage) {
    hideSliceBounds(module);
    if (failed(verify(module)))
      return false;
    if (!options.keepStages)
      return true;
    llvm::raw_string_ostream text(result.stages.emplace_back(stage, "").second);
    module.print(
        text,
        OpPrintingFlags().assumeVerified().elideLargeElementsAttrs(1024).elideLargeResourceString(
            1024));
    return true;
  }

  ModuleOp module;
  LoweringOptions options;
  Lowered result;
  std::optional<Timers> timers;
  std::vector<ExternalConstant> computedWeights;
  llvm::StringMap<PassManager> managers;
  bool passesBuffers = false;
};

} // namespace

std::optional<Lowered> lower(ModuleOp module, ModuleOp schedule, LoweringOptions options) {
  UsersOpsInErrors errors(module.getContext());
  return Lowering(module, options).run(schedule);
}

} // namespace keel::jit
