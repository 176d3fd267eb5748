#include "compat/bytecode/Invariants.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace keel::bytecode {
namespace {

/// Positions in the list of attributes in mlir/IR/BuiltinDialectBytecode.td.
enum BuiltinCode : uint64_t {
  Integer = 8,
  FileLineColumn = 11,
  DenseNumbers = 18,
  DenseStrings = 19
};

/// The number of elements times `factor`, unless it is unknown or overflows.
std::optional<int64_t> scaledSize(ShapedType type, int64_t factor = 1) {
  if (!type.hasStaticShape())
    return std::nullopt;
  if (llvm::is_contained(type.getShape(), 0))
    return 0;
  std::optional<int64_t> size = factor;
  for (int64_t extent : type.getShape())
    size = size ? llvm::checkedMul(*size, extent) : size;
  return size;
}

bool holdsNumbers(ShapedType type, ArrayRef<char> data) {
  Type element = type.getElementType();
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  bool isSplat = false;
  if (!element.isIntOrIndexOrFloat() || !type.hasStaticShape() ||
      !DenseElementsAttr::isValidRawBuffer(type, data, isSplat))
    return false;
  // MLIR's own product wraps round.
  int64_t width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  return isSplat || scaledSize(type, 2 * (width + CHAR_BIT));
}

/// The LLVM dialect stores each element of a list as optional, though none is.
bool hasGapInList(Attribute attribute) {
  auto hasGap = [](auto list) { return llvm::is_contained(list, Attribute()); };
  return llvm::TypeSwitch<Attribute, bool>(attribute)
      .Case<LLVM::DICompositeTypeAttr, LLVM::DIImportedEntityAttr>(
          [&](auto each) { return hasGap(each.getElements()); })
      .Case([&](LLVM::DIExpressionAttr each) { return hasGap(each.getOperations()); })
      .Case([&](LLVM::DISubprogramAttr each) {
        return hasGap(each.getRetainedNodes()) || hasGap(each.getAnnotations());
      })
      .Case([&](LLVM::DISubroutineTypeAttr each) { return hasGap(each.getTypes()); })
      .Case([&](LLVM::LoopAnnotationAttr each) { return hasGap(each.getParallelAccesses()); })
      .Default(false);
}

LogicalResult checkQuantized(Type type, EmitError emitError) {
  auto check = [&]<typename T>(T quantized, auto... own) {
    return T::verifyInvariants(emitError, quantized.getFlags(), quantized.getStorageType(),
                               quantized.getExpressedType(), own..., quantized.getStorageTypeMin(),
                               quantized.getStorageTypeMax());
  };
  return llvm::TypeSwitch<Type, LogicalResult>(type)
      .Case([&](quant::AnyQuantizedType any) { return check(any); })
      .Case([&](quant::UniformQuantizedType uniform) {
        return check(uniform, uniform.getScale(), uniform.getZeroPoint());
      })
      .Case([&](quant::UniformQuantizedPerAxisType perAxis) {
        return check(perAxis, perAxis.getScales(), perAxis.getZeroPoints(),
                     perAxis.getQuantizedDimension());
      })
      .Case([&](quant::UniformQuantizedSubChannelType blocks) -> LogicalResult {
        if (blocks.getQuantizedDimensions().size() != blocks.getBlockSizes().size())
          return emitError() << "each quantized dimension needs one block size";
        return check(blocks, blocks.getScales(), blocks.getZeroPoints(),
                     blocks.getQuantizedDimensions(), blocks.getBlockSizes());
      })
      .Case([&](quant::CalibratedQuantizedType range) {
        return range.verifyInvariants(emitError, range.getExpressedType(), range.getMin(),
                                      range.getMax());
      })
      .Default(success());
}

} // namespace

LogicalResult previewBuiltinAttribute(DialectBytecodeReader &reader, size_t size,
                                      bool &mayHaveList) {
  uint64_t code = 0;
  if (failed(reader.readVarInt(code)))
    return failure();
  mayHaveList = code != FileLineColumn;
  if (code == Integer) {
    // The decoder reports this, and then goes on with a value that it has not read.
    Type type;
    if (failed(reader.readType(type)))
      return failure();
    return type.isIntOrIndex() ? success() : reader.emitError("an integer has the type ") << type;
  }
  if (code != DenseNumbers && code != DenseStrings)
    return success();

  ShapedType type;
  ArrayRef<char> data;
  uint64_t isSplat = 0;
  if (failed(reader.readType(type)) ||
      failed(code == DenseNumbers ? reader.readBlob(data) : reader.readVarInt(isSplat)))
    return failure();
  if (code == DenseNumbers
          ? holdsNumbers(type, data)
          : type.hasStaticShape() && !type.getElementType().isIntOrIndexOrFloat() &&
                !isa<ComplexType>(type.getElementType()) &&
                (isSplat || scaledSize(type).value_or(INT64_MAX) <= int64_t(size)))
    return success();
  return reader.emitError("the data of a dense attribute do not fit ") << type;
}

LogicalResult previewQuantizedType(DialectBytecodeReader &reader) {
  // The code and the fields are those in mlir/Dialect/Quant/IR/QuantDialectBytecode.td.
  constexpr uint64_t subChannel = 6;
  uint64_t number = 0;
  auto skip = [&](uint64_t count) {
    while (count && succeeded(reader.readVarInt(number)))
      --count;
    return count == 0;
  };
  auto skipList = [&] { return skip(1) && skip(number); };
  if (!skip(1) || number != subChannel)
    return success();
  DenseFPElementsAttr scales;
  DenseIntElementsAttr zeroPoints;
  if (!skip(5) || !skipList() || !skipList() || failed(reader.readAttribute(scales)) ||
      failed(reader.readAttribute(zeroPoints)))
    return failure();
  // The type's hash visits every element, even of a splat.
  constexpr int64_t maxSplatSize = 1 << 24;
  if (scales.getType().getShape() != zeroPoints.getType().getShape() ||
      (scales.isSplat() && zeroPoints.isSplat() &&
       scaledSize(scales.getType()).value_or(INT64_MAX) > maxSplatSize))
    return reader.emitError("the scales and zero points of a quantized type have unfit shapes");
  return success();
}

LogicalResult checkDecoded(Attribute attribute, EmitError emitError) {
  return llvm::TypeSwitch<Attribute, LogicalResult>(attribute)
      .Case([&](DictionaryAttr dictionary) -> LogicalResult {
        auto haveSameName = [](NamedAttribute a, NamedAttribute b) {
          return a.getName() == b.getName();
        };
        if (llvm::adjacent_find(dictionary, haveSameName) != dictionary.end())
          return emitError() << "a dictionary has the same key twice";
        return success();
      })
      .Case([&](DenseArrayAttr array) -> LogicalResult {
        Type element = array.getElementType();
        if (!element.isIntOrFloat() || !element.getIntOrFloatBitWidth() ||
            static_cast<uint64_t>(array.getSize()) > array.getRawData().size())
          return emitError() << "the data of an array do not fit its size and " << element;
        return array.verify(emitError, element, array.getSize(), array.getRawData());
      })
      .Case([&](SparseElementsAttr sparse) -> LogicalResult {
        Type index = sparse.getIndices().getElementType();
        if (!sparse.getType().hasStaticShape() || !index.isInteger(64) || index.isSignedInteger() ||
            sparse.getValues().getElementType() != sparse.getType().getElementType())
          return emitError() << "the parts of a sparse attribute do not fit " << sparse.getType();
        return sparse.verify(emitError, sparse.getType(), sparse.getIndices(), sparse.getValues());
      })
      .Default([&](Attribute other) -> LogicalResult {
        if (isa<LocationAttr>(other) || !hasGapInList(other))
          return success();
        return emitError() << "an element of a list is missing";
      });
}

LogicalResult checkDecoded(Type type, EmitError emitError) {
  return llvm::TypeSwitch<Type, LogicalResult>(type)
      .Case([&](IntegerType integer) -> LogicalResult {
        if (integer.getSignedness() > IntegerType::Unsigned)
          return emitError() << "an integer type has an unknown signedness";
        return integer.verify(emitError, integer.getWidth(), integer.getSignedness());
      })
      .Case<ComplexType, UnrankedTensorType>(
          [&](auto each) { return each.verify(emitError, each.getElementType()); })
      .Case([&](RankedTensorType tensor) {
        return tensor.verify(emitError, tensor.getShape(), tensor.getElementType(),
                             tensor.getEncoding());
      })
      .Case([&](MemRefType memref) {
        return memref.verify(emitError, memref.getShape(), memref.getElementType(),
                             memref.getLayout(), memref.getMemorySpace());
      })
      .Case([&](UnrankedMemRefType memref) {
        return memref.verify(emitError, memref.getElementType(), memref.getMemorySpace());
      })
      .Case([&](VectorType vector) {
        return vector.verifyInvariants(emitError, vector.getShape(), vector.getElementType(),
                                       vector.getScalableDims());
      })
      .Default([&](Type other) { return checkQuantized(other, emitError); });
}

} // namespace keel::bytecode
