#include "jit/lowering/Admission.h"

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/Support/Error.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// LLVM's code generator counts the lanes of a vector in 16 bits.
constexpr int64_t maxLanes = 1 << 15;

bool isLLVM(Operation *op) { return op->getName().getDialectNamespace() == "llvm"; }

bool isNumeric(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getElementType() : type).isSignlessIntOrIndexOrFloat();
}

/// Completes "the type ...", or is empty.
StringRef problemOf(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped)
    return type.isInteger(0) ? "has no bits" : "";
  if (isa<BaseMemRefType>(shaped.getElementType()))
    return "cannot hold buffers, whose lifetime could not be checked there";
  if (StringRef inner = problemOf(shaped.getElementType()); !inner.empty())
    return inner;
  if (auto memref = dyn_cast<BaseMemRefType>(type);
      memref && memref.getMemorySpace() && !isa<IntegerAttr>(memref.getMemorySpace()))
    return "is not in the host's memory";
  if (!shaped.hasRank())
    return "";
  if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.isStrided())
    return "has a layout without strides";
  uint64_t bytes = bytesOf(shaped.getElementType());
  for (int64_t size : shaped.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, std::max<int64_t>(size, 1));
  if (bytes > maxBytes)
    return "is too large to address";
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.isScalable())
      return "is scalable";
    if (vector.getRank() != 0 && vector.getShape().back() > maxLanes)
      return "has too many lanes";
  }
  return "";
}

/// Completes "the op ...", or is empty.
StringRef problemOf(Operation *op) {
  if (isa<memref::AllocOp, memref::AllocaOp>(op)) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    if (!type.getLayout().isIdentity())
      return "can make only buffers with the default layout";
  }
  if (isa<memref::AllocOp, memref::AllocaOp, memref::ReallocOp, memref::GlobalOp>(op))
    if (auto alignment = op->getAttrOfType<IntegerAttr>("alignment");
        alignment && (!alignment.getValue().isPowerOf2() || alignment.getValue().ugt(1 << 30)))
      return "needs an alignment that is a power of two, up to 2^30";
  if (auto cast = dyn_cast<vector::TypeCastOp>(op)) {
    MemRefType from = cast.getMemRefType(), to = cast.getResultMemRefType();
    if (from.getNumElements() * bytesOf(from.getElementType()) !=
        to.getNumElements() * bytesOf(to.getElementType()))
      return "needs vectors that lie in memory as their elements do, neither padded nor packed";
  }
  if (isa<ub::PoisonOp>(op) && !isNumeric(op->getResult(0).getType()))
    return "can stand only for numbers and vectors";
  if (auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
      name && name.getValue().starts_with(abi::prefix))
    return "has a name that is reserved";
  if (op->getName().getStringRef() == "vector.vscale")
    return "needs scalable vectors";
  return "";
}

SmallVector<Type> typesDefinedBy(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(types, block.getArgumentTypes());
  if (auto global = dyn_cast<memref::GlobalOp>(op))
    types.push_back(global.getType());
  return types;
}

LogicalResult admitOp(Operation *op) {
  for (Type type : typesDefinedBy(op))
    if (StringRef problem = problemOf(type); !problem.empty())
      return refuse(op) << "cannot be compiled: " << type << " " << problem;
  if (StringRef problem = problemOf(op); !problem.empty())
    return refuse(op) << problem;
  return success();
}

LogicalResult admitLayout(ModuleOp module) {
  DataLayout layout(module);
  auto order = dyn_cast_if_present<StringAttr>(layout.getEndianness());
  bool native = layout.getTypeSizeInBits(IndexType::get(module.getContext())) == 64 &&
                (!order || order == "little");
  if (auto text = module->getAttrOfType<StringAttr>("llvm.data_layout")) {
    auto parsed = llvm::expectedToOptional(llvm::DataLayout::parse(text));
    native &= parsed && parsed->isLittleEndian() && parsed->getPointerSize() == sizeof(void *);
  }
  if (!native)
    return refuse(module) << "has a data layout that is not the host's";
  module->removeAttr("llvm.data_layout");
  module->removeAttr("dlti.dl_spec");
  return success();
}

/// An op of such a dialect is a better culprit than one that only has its type.
LogicalResult checkDialectsExist(ModuleOp module) {
  constexpr StringLiteral lacking =
      "', which Keel does not have. Have the tool that made the module lower or avoid it";
  SmallVector<Operation *> ops;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops)
    if (!op->getDialect())
      return refuse(op) << "cannot be lowered: it is of the dialect '"
                        << op->getName().getDialectNamespace() << lacking;
  for (Operation *op : ops)
    for (Type type : typesDefinedBy(op))
      if (auto opaque = dyn_cast<OpaqueType>(getElementTypeOrSelf(type)))
        return refuse(op) << "cannot be lowered: " << type << " is of the dialect '"
                          << opaque.getDialectNamespace().getValue() << lacking;
  return success();
}

/// Ones, which are safe to divide by.
void replacePoison(ub::PoisonOp poison) {
  OpBuilder builder(poison);
  if (isNumeric(poison.getType())) {
    poison.replaceAllUsesWith(
        arith::ConstantOp::create(builder, poison.getLoc(), builder.getOneAttr(poison.getType()))
            .getResult());
    poison.erase();
  }
}

/// The lower, the more likely it is the cause that `op` is left, and not an effect.
int blameOf(Operation *op) {
  if (isa<UnrealizedConversionCastOp>(op))
    return 2;
  return op->getNumRegions() != 0 || op->hasTrait<OpTrait::IsTerminator>() || isa<func::CallOp>(op);
}

} // namespace

LogicalResult admit(ModuleOp module) {
  auto visit = [](Operation *op) { return WalkResult(isLLVM(op) ? success() : admitOp(op)); };
  return failure(failed(admitLayout(module)) ||
                 module.walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}

void dropMemorySpaces(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](BaseMemRefType type) -> Type {
    if (auto ranked = dyn_cast<MemRefType>(type))
      return MemRefType::Builder(ranked).setMemorySpace({});
    return UnrankedMemRefType::get(type.getElementType(), Attribute());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void dropPromises(ModuleOp module) {
  std::optional<Aliases> aliases;
  for (auto buffer : collect<bufferization::ToBufferOp>(module)) {
    if (!aliases)
      aliases.emplace(module);
    if (llvm::any_of(aliases->viewsOf(buffer.getResult()), [](Value view) {
          return llvm::any_of(view.getUses(), hasEffectOn<MemoryEffects::Write>);
        }))
      buffer.setReadOnly(false);
  }
  for (Operation *op : collect(module)) {
    if (isLLVM(op))
      continue;
    op->removeAttr("isExact");
    if (auto flagged = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
      op->setAttr(flagged.getIntegerOverflowAttrName(),
                  arith::IntegerOverflowFlagsAttr::get(op->getContext(), {}));
    if (isa<memref::LoadOp, memref::StoreOp>(op) || op->getName().getDialectNamespace() == "vector")
      op->removeAttr("alignment");

    if (auto function = dyn_cast<func::FuncOp>(op); function && !function.isExternal()) {
      function.removeArgAttrsAttr();
      function.removeResAttrsAttr();
    } else if (auto shuffle = dyn_cast<vector::ShuffleOp>(op)) {
      shuffle.setMask(llvm::map_to_vector(shuffle.getMask(),
                                          [](int64_t lane) { return std::max<int64_t>(lane, 0); }));
    } else if (auto poison = dyn_cast<ub::PoisonOp>(op)) {
      replacePoison(poison);
    } else if (isa<memref::DistinctObjectsOp>(op)) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
  }
}

void dropConventions(ModuleOp module) {
  SymbolTable symbols(module);
  for (Operation *op : collect(module)) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (auto call = dyn_cast<func::CallOp>(op))
      function = symbols.lookup<func::FuncOp>(call.getCallee());
    if (isLLVM(op) || !op->isRegistered() ||
        (function && (function.isExternal() || abi::isKernel(function.getName()))))
      continue;
    // An op without properties keeps its own attributes among the discardable ones.
    for (NamedAttribute attribute : llvm::to_vector(op->getDiscardableAttrs()))
      if (!llvm::is_contained(op->getName().getAttributeNames(), attribute.getName()) &&
          !attribute.getName().getValue().ends_with("loop_annotation"))
        op->removeDiscardableAttr(attribute.getName());
    if (auto call = dyn_cast<CallOpInterface>(op)) {
      call.removeArgAttrsAttr();
      call.removeResAttrsAttr();
    } else if (function) {
      function.removeArgAttrsAttr();
      function.removeResAttrsAttr();
    }
  }
}

LogicalResult checkBufferizable(ModuleOp module) {
  if (failed(checkDialectsExist(module)))
    return failure();
  for (Operation *op : collect(module)) {
    bool makesTensors = llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
    if (makesTensors && !op->use_empty() && !isa<bufferization::BufferizableOpInterface>(op))
      return refuse(op) << "cannot be lowered to machine code";
  }
  return success();
}

LogicalResult checkFullyLowered(ModuleOp module) {
  Operation *left = nullptr;
  module.getBodyRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isLLVM(op) && (!left || blameOf(op) < blameOf(left)))
      left = op;
  });
  if (!left)
    return success();
  InFlightDiagnostic error = refuse(left) << "cannot be lowered to machine code";
  if (auto function = dyn_cast<FunctionOpInterface>(left))
    error << " with the type " << function.getFunctionType();
  return error;
}

} // namespace keel::jit
