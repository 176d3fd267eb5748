#include "jit/lowering/Signature.h"

#include "jit/lowering/Aliases.h"
#include "jit/lowering/Snapshots.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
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

Signature readSignature(func::FuncOp function, function_ref<bool(Value)> isWritten) {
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
    if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
      parameter.name = named.getName().str();
    parameter.label = labelOf(argument);
    parameter.written = parameter.kind == ValueType::Kind::MemRef && isWritten(argument);
  }
  for (Type type : function.getResultTypes())
    read(type, signature.results.emplace_back());
  return signature;
}

} // namespace

unsigned ValueType::numFields() const {
  if (kind == Kind::Scalar)
    return 1;
  return ranked ? 3 + 2 * shape.size() : 2;
}

ResultLayout::ResultLayout(const Signature &signature) {
  if (!signature.unsupportedType.empty())
    return;
  for (const ValueType &result : signature.results) {
    bool isScalar = result.kind == ValueType::Kind::Scalar;
    offsets.push_back(
        llvm::alignTo(bytes, isScalar ? result.element.alignment() : sizeof(int64_t)));
    bytes =
        offsets.back() + (isScalar ? result.element.bytes : result.numFields() * sizeof(int64_t));
  }
}

std::vector<Signature> readSignatures(ModuleOp module) {
  Aliases aliases(module);
  // Aliases loses track of a memref that becomes a tensor.
  bool hasWrites = mayChangeBuffers(module);
  auto isWritten = [&](Value memref) { return hasWrites && aliases.mayBeWritten(memref); };
  std::vector<Signature> signatures;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal())
      signatures.push_back(readSignature(function, isWritten));
  return signatures;
}

std::string labelOf(BlockArgument argument) {
  unsigned index = argument.getArgNumber();
  if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
    return llvm::formatv("argument {0} ({1})", index + 1, named.getName().getValue());
  return llvm::formatv("argument {0} (%arg{1})", index + 1, index);
}

} // namespace keel::jit
