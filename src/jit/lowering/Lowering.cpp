#include "jit/lowering/Lowering.h"

#include "jit/lowering/Decomposition.h"
#include "jit/lowering/Schedule.h"
#include "passes/Registration.h"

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

constexpr StringLiteral simplify = "resolve-shaped-type-result-dims,canonicalize,cse,canonicalize";

constexpr StringLiteral bufferize =
    "func.func(lower-vector-mask),eliminate-empty-tensors,"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},"
    "canonicalize,cse,canonicalize,scf-forall-to-for,expand-realloc";

constexpr StringLiteral deallocate =
    "func.func(buffer-loop-hoisting),"
    "buffer-deallocation-pipeline,convert-bufferization-to-memref,canonicalize";

/// Brings out the loads, stores and divisions that need a check.
constexpr StringLiteral exposeOperations =
    "func.func(affine-expand-index-ops),lower-affine,convert-math-to-funcs";

constexpr StringLiteral toLoops =
    "convert-linalg-to-loops,func.func(lower-vector-multi-reduction,lower-vector-mask),"
    "convert-vector-to-scf{full-unroll},convert-complex-to-standard,"
    "math-expand-ops{ops=clampf},canonicalize,cse";

constexpr StringLiteral toLLVM =
    "memref-expand,expand-strided-metadata,lower-affine,"
    "convert-vector-to-llvm{vector-contract-lowering=outerproduct},convert-scf-to-cf,"
    "finalize-memref-to-llvm{use-aligned-alloc},convert-to-llvm,reconcile-unrealized-casts";

StringRef nameOf(Operation *op) { return op->getName().getStringRef(); }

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
  explicit Lowering(ModuleOp source) : module(source.clone()) { result.module = module; }

  std::optional<Lowered> run(ModuleOp schedule) && {
    for (StringRef dialect : {"affine", "arith", "bufferization", "cf", "func", "linalg", "llvm",
                              "math", "memref", "scf", "tensor", "ub", "vector"})
      module.getContext()->getOrLoadDialect(dialect);
    result.signatures = readSignatures(module);
    bool done = toLinalg() && finish("linalg") && (schedule ? applySchedule(schedule) : fuse()) &&
                finish("scheduled") && toBuffers() && finish("bufferized");
    if (done && !schedule) {
      scheduleBuffers(module);
      done = runPasses("canonicalize,cse") && finish("vectorized");
    }
    if (done && toLoopsAndVectors() && finish("loops") && toLLVMDialect() && finish("llvm"))
      return std::move(result);
    return std::nullopt;
  }

private:
  bool toLinalg() {
    // A module may carry its own schedule.
    for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
      if (nameOf(&op).starts_with("transform.") || op.hasAttr("transform.with_named_sequence"))
        op.erase();
    for (auto global : module.getOps<memref::GlobalOp>()) {
      if (isa<BaseMemRefType>(global.getType().getElementType())) {
        global.emitOpError("cannot hold buffers, because none outlives the call that allocates it");
        return false;
      }
    }
    if (contains([](Operation *op) { return nameOf(op).starts_with("tosa."); }) &&
        !runPasses(tosaToLinalg))
      return false;
    if (!runPasses("convert-elementwise-to-linalg"))
      return false;
    checkShapes(module, result.checks);
    protectTensorArguments(module);
    return true;
  }

  bool fuse() {
    decomposeAggregates(module);
    if (!runPasses("linalg-generalize-named-ops,linalg-inline-scalar-operands," + simplify))
      return false;
    fuseElementwise(module);
    if (!runPasses(simplify))
      return false;
    fuseContractionConsumers(module);
    return runPasses(simplify);
  }

  bool applySchedule(ModuleOp schedule) {
    transform::TransformOpInterface entry =
        transform::detail::findTransformEntryPoint(schedule, ModuleOp());
    if (!entry || failed(transform::applyTransformNamedSequence(module, entry, ModuleOp(), {})) ||
        failed(verify(module)) || !keptSignatures())
      return false;
    decomposeAggregates(module);
    return runPasses(simplify);
  }

  bool toBuffers() {
    if (!runPasses(bufferize) || !runPasses(exposeOperations))
      return false;
    checkOperations(module, result.checks);
    if (needsDeallocation()) {
      if (!runPasses("lift-cf-to-scf"))
        return false;
      replacePoisonBuffers(module);
      return runPasses(deallocate);
    }
    return runPasses("canonicalize");
  }

  /// Every buffer is freed when the call ends. Freeing sooner is for MLIR's ownership analysis,
  /// which takes neither a module that frees buffers itself nor a function that returns a view.
  bool needsDeallocation() {
    auto isView = [](Type type) {
      auto memref = dyn_cast<MemRefType>(type);
      return memref && !memref.getLayout().isIdentity();
    };
    return contains([](Operation *op) { return nameOf(op) == "memref.alloc"; }) &&
           !contains([&](Operation *op) {
             return nameOf(op) == "memref.dealloc" ||
                    (nameOf(op) == "func.return" && llvm::any_of(op->getOperandTypes(), isView));
           });
  }

  bool toLoopsAndVectors() {
    decomposeVectors(module);
    return runPasses(toLoops);
  }

  bool toLLVMDialect() {
    prefixSymbols();
    callLibm(module);
    return runPasses(toLLVM) && isFullyLowered();
  }

  void prefixSymbols() {
    DenseMap<StringAttr, StringAttr> renamed;
    for (auto symbol : module.getOps<SymbolOpInterface>()) {
      if (symbol.isDeclaration())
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

  bool isFullyLowered() {
    // A cast is only ever left over next to the op or type that is the real cause.
    Operation *left = nullptr;
    module.getBodyRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op->getName().getDialectNamespace() != "llvm" &&
          (!left ||
           (isa<UnrealizedConversionCastOp>(left) && !isa<UnrealizedConversionCastOp>(op))))
        left = op;
    });
    if (left)
      left->emitOpError("cannot be lowered to machine code");
    return !left;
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

  bool runPasses(const Twine &pipeline) {
    PassManager manager(module->getName());
    manager.enableVerifier(false);
    return succeeded(parsePassPipeline(pipeline.str(), manager)) && succeeded(manager.run(module));
  }

  bool finish(StringRef stage) {
    if (failed(verify(module)))
      return false;
    llvm::raw_string_ostream text(result.stages.emplace_back(stage, "").second);
    module.print(
        text,
        OpPrintingFlags().assumeVerified().elideLargeElementsAttrs(1024).elideLargeResourceString(
            1024));
    return true;
  }

  ModuleOp module;
  Lowered result;
};

} // namespace

std::optional<Lowered> lower(ModuleOp module, ModuleOp schedule) {
  registerPassesOnce();
  return Lowering(module).run(schedule);
}

} // namespace keel::jit
