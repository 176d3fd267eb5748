#include "jit/lowering/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace keel::jit {
namespace {

std::optional<Element> readElement(Type type) {
  using enum Element::Kind;
  if (type.isIndex())
    return Element{Signed, sizeof(int64_t)};
  if (type.isInteger(1))
    return Element{Bool, 1};
  if (auto integer = dyn_cast<IntegerType>(type)) {
    if (!llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth()))
      return std::nullopt;
    auto kind = integer.isSignless() ? Signless : integer.isSigned() ? Signed : Unsigned;
    return Element{kind, integer.getWidth() / 8};
  }
  if (type.isF16() || type.isF32() || type.isF64())
    return Element{Float, type.getIntOrFloatBitWidth() / 8};
  if (type.isBF16())
    return Element{BFloat, 2};
  if (auto complex = dyn_cast<ComplexType>(type))
    if (Type part = complex.getElementType(); part.isF32() || part.isF64())
      return Element{Complex, part.getIntOrFloatBitWidth() / 4};
  return std::nullopt;
}

LogicalResult readType(Type type, ValueType &result) {
  result.spelling = llvm::formatv("{0}", type);
  if (isa<TensorType, BaseMemRefType>(type)) {
    auto shaped = cast<ShapedType>(type);
    result.kind = isa<TensorType>(type) ? ValueType::Kind::Tensor : ValueType::Kind::MemRef;
    result.ranked = shaped.hasRank();
    if (result.ranked)
      result.shape = llvm::to_vector(shaped.getShape());
    if (auto tensor = dyn_cast<RankedTensorType>(type); tensor && tensor.getEncoding())
      return failure();
    if (auto memref = dyn_cast<BaseMemRefType>(type); memref && memref.getMemorySpace())
      return failure();
    auto memref = dyn_cast<MemRefType>(type);
    result.contiguous = isa<TensorType>(type) || (memref && memref.getLayout().isIdentity());
    if (memref && !result.contiguous &&
        failed(memref.getStridesAndOffset(result.strides, result.offset)))
      return failure();
    type = shaped.getElementType();
  }
  std::optional<Element> element = readElement(type);
  result.element = element.value_or(Element());
  return success(element.has_value());
}

bool onlyReads(Operation *op, Value memref) {
  if (isMemoryEffectFree(op))
    return !op->hasTrait<OpTrait::IsTerminator>();
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!interface)
    return false;
  SmallVector<MemoryEffects::EffectInstance> effects;
  interface.getEffectsOnValue(memref, effects);
  return !effects.empty() && llvm::all_of(effects, [](const auto &effect) {
    return isa<MemoryEffects::Read>(effect.getEffect());
  });
}

/// False only if nothing can write through `argument` or a view of it.
bool mayBeWritten(BlockArgument argument, const SymbolTable &symbols) {
  llvm::SetVector<Value> aliases;
  aliases.insert(argument);
  for (size_t i = 0; i < aliases.size(); ++i) {
    for (OpOperand &use : aliases[i].getUses()) {
      Operation *user = use.getOwner();
      if (auto call = dyn_cast<func::CallOp>(user)) {
        auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
        if (!callee || callee.isExternal())
          return true;
        aliases.insert(callee.getArgument(use.getOperandNumber()));
      } else if (!isa<func::ReturnOp>(user) &&
                 (!onlyReads(user, use.get()) ||
                  llvm::any_of(user->getResultTypes(), llvm::IsaPred<TensorType>) ||
                  user->getName().getStringRef() == "memref.extract_aligned_pointer_as_index")) {
        return true;
      }
      for (Value result : user->getResults())
        if (isa<BaseMemRefType>(result.getType()))
          aliases.insert(result);
    }
  }
  return false;
}

/// A tensor is a value, and a linalg op may read its inputs in any order.
void findHazards(func::FuncOp function, Signature &signature) {
  for (auto [read, source] : llvm::enumerate(signature.parameters))
    for (auto [written, target] : llvm::enumerate(signature.parameters))
      if (source.kind == ValueType::Kind::Tensor && target.written)
        signature.hazards.push_back({unsigned(read), unsigned(written), false});

  auto memrefParameter = [&](OpOperand &operand) -> std::optional<unsigned> {
    auto argument = dyn_cast<BlockArgument>(operand.get());
    if (!argument || argument.getOwner() != &function.front() ||
        !isa<MemRefType>(argument.getType()))
      return std::nullopt;
    return argument.getArgNumber();
  };
  function.walk([&](linalg::LinalgOp op) {
    for (OpOperand *input : op.getDpsInputOperands()) {
      std::optional<unsigned> read = memrefParameter(*input);
      if (!read || signature.parameters[*read].written || !signature.parameters[*read].contiguous)
        continue;
      for (OpOperand &output : op.getDpsInitsMutable()) {
        AffineMap map = op.getMatchingIndexingMap(&output);
        bool elementwise = map.isPermutation() && map == op.getMatchingIndexingMap(input);
        if (std::optional<unsigned> written = memrefParameter(output))
          signature.hazards.push_back({*read, *written, elementwise});
      }
    }
  });
}

Signature readSignature(func::FuncOp function, const SymbolTable &symbols) {
  Signature signature;
  signature.name = function.getName();
  signature.spelling = llvm::formatv("{0}", function.getFunctionType());
  auto read = [&](Type type, ValueType &result) {
    if (failed(readType(type, result)))
      signature.unsupportedType = result.spelling;
  };
  for (BlockArgument argument : function.getArguments()) {
    Parameter &parameter = signature.parameters.emplace_back();
    read(argument.getType(), parameter);
    parameter.label = labelOf(argument);
    parameter.written =
        parameter.kind == ValueType::Kind::MemRef && mayBeWritten(argument, symbols);
  }
  for (Type type : function.getResultTypes())
    read(type, signature.results.emplace_back());
  findHazards(function, signature);
  return signature;
}

} // namespace

unsigned ValueType::numFields() const {
  if (kind == Kind::Scalar)
    return 1;
  return ranked ? 3 + 2 * shape.size() : 2;
}

std::vector<Signature> readSignatures(ModuleOp module) {
  SymbolTable symbols(module);
  std::vector<Signature> signatures;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal())
      signatures.push_back(readSignature(function, symbols));
  return signatures;
}

std::string labelOf(BlockArgument argument) {
  unsigned index = argument.getArgNumber();
  if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
    return llvm::formatv("argument {0} ({1})", index + 1, named.getName().getValue());
  return llvm::formatv("argument {0} (%arg{1})", index + 1, index);
}

} // namespace keel::jit
