#include "builtin/Scalars.h"

#include "builtin/Numbers.h"
#include "platform/HugePages.h"

#include "llvm/Support/Endian.h"

#include <bit>
#include <cmath>

using namespace mlir;

static_assert(std::endian::native == std::endian::little);

namespace keel {
namespace {

constexpr uint64_t lowBitOfEachByte = 0x0101010101010101;
constexpr uint64_t lowSevenOfEachByte = 0x7f * lowBitOfEachByte;

/// 1 in each byte of `word` that is not zero.
uint64_t nonZeroBytes(uint64_t word) {
  return (((word & lowSevenOfEachByte) + lowSevenOfEachByte) | word) >> 7 & lowBitOfEachByte;
}

APInt convertScalar(const char *source, Type from, Type to) {
  APInt bits = loadScalar(source, from);
  if (from == to)
    return bits;
  if (auto fromFloat = dyn_cast<FloatType>(from))
    return fitFloat(APFloat(fromFloat.getFloatSemantics(), bits), cast<FloatType>(to))
        .bitcastToAPInt();
  return fitInteger(bits, !from.isUnsignedInteger(), to);
}

/// For bytes whose conversion only drops the bits that `to` lacks.
Bytes truncateBytes(ArrayRef<char> data, Type from, Type to) {
  // Flipping the sign bit orders signed bytes as unsigned ones.
  uint8_t flip = from.isSignedInteger() ? 0x80 : 0;
  uint8_t mask = llvm::maskTrailingOnes<uint8_t>(storedWidth(to));
  uint8_t lowest = 0xff, highest = 0;
  Bytes result = allocateBytes(data.size());
  llvm::transform(data, result.begin(), [&](uint8_t byte) {
    lowest = std::min<uint8_t>(lowest, byte ^ flip);
    highest = std::max<uint8_t>(highest, byte ^ flip);
    return char(byte & mask);
  });
  // All values fit if these two do.
  for (char extreme : {char(lowest ^ flip), char(highest ^ flip)})
    (void)convertScalar(&extreme, from, to);
  return result;
}

/// Converts each of the 256 possible bytes at most once.
Bytes convertBytes(ArrayRef<char> data, Type from, Type to) {
  std::array<int16_t, 256> known;
  known.fill(-1);
  Bytes result = allocateBytes(data.size());
  llvm::transform(data, result.begin(), [&](char byte) {
    int16_t &converted = known[uint8_t(byte)];
    if (LLVM_UNLIKELY(converted < 0))
      converted = convertScalar(&byte, from, to).getZExtValue();
    return char(converted);
  });
  return result;
}

} // namespace

Bytes allocateBytes(size_t size) {
  Bytes bytes;
  bytes.reserve(size);
  preferHugePages(bytes.data(), size);
  bytes.resize(size);
  return bytes;
}

Type scalarTypeOf(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}

size_t storedSize(Type element) {
  size_t scalarSize = llvm::divideCeil(storedWidth(scalarTypeOf(element)), 8);
  return isa<ComplexType>(element) ? 2 * scalarSize : scalarSize;
}

int64_t countElements(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped || !shaped.hasStaticShape())
    throwValueError("expected a shaped type with a static shape, not {0}", type);
  if (llvm::is_contained(shaped.getShape(), 0))
    return 0;
  Type element = shaped.getElementType();
  // MLIR counts the bits of all the elements.
  int64_t bits = isNumeric(element) ? std::max<int64_t>(8 * storedSize(element), 1) : 1;
  for (int64_t size : shaped.getShape())
    if (llvm::MulOverflow(bits, size, bits))
      throwValueError("{0} has too many elements", type);
  return shaped.getNumElements();
}

double toDouble(const APFloat &value) {
  return value.isNaN() ? std::copysign(NAN, value.isNegative() ? -1 : 1)
                       : FloatAttr::getValueAsDouble(value);
}

APInt loadScalar(const char *source, Type scalar) {
  unsigned width = storedWidth(scalar);
  unsigned size = llvm::divideCeil(width, 8);
  APInt bits(8 * size, 0);
  llvm::LoadIntFromMemory(bits, reinterpret_cast<const uint8_t *>(source), size);
  return bits.zextOrTrunc(width);
}

void storeScalar(const APInt &bits, char *destination) {
  llvm::StoreIntToMemory(bits, reinterpret_cast<uint8_t *>(destination),
                         llvm::divideCeil(bits.getBitWidth(), 8));
}

Bytes convertScalars(ArrayRef<char> data, Type from, size_t stride, Type to) {
  size_t size = storedSize(to);
  if (stride == 1 && size == 1 && !data.empty()) {
    bool keepsBits = from == to || from.isInteger(8) || from.isInteger(storedWidth(to));
    return keepsBits ? truncateBytes(data, from, to) : convertBytes(data, from, to);
  }
  size_t count = data.size() / stride;
  Bytes result = allocateBytes(count * size);
  for (size_t i = 0; i < count; ++i)
    storeScalar(convertScalar(&data[i * stride], from, to), &result[i * size]);
  return result;
}

Bytes packBits(ArrayRef<char> bytes) {
  // The product gathers the low bit of each of eight bytes in its top byte.
  auto pack = [](uint64_t word) { return char(nonZeroBytes(word) * 0x0102040810204080 >> 56); };
  Bytes bits = allocateBytes(llvm::divideCeil(bytes.size(), 8));
  size_t whole = bytes.size() / 8;
  char *output = bits.data();
  for (size_t i = 0; i < whole; ++i)
    output[i] = pack(llvm::support::endian::read64le(&bytes[8 * i]));
  if (whole < bits.size()) {
    uint64_t last = 0;
    std::memcpy(&last, &bytes[8 * whole], bytes.size() % 8);
    bits.back() = pack(last);
  }
  return bits;
}

Bytes unpackBits(ArrayRef<char> bits, size_t count) {
  Bytes bytes = allocateBytes(8 * bits.size());
  char *output = bytes.data();
  for (char byte : bits) {
    // Eight copies, of which each keeps another bit.
    uint64_t spread = uint8_t(byte) * lowBitOfEachByte & 0x8040201008040201;
    llvm::support::endian::write64le(output, nonZeroBytes(spread));
    output += 8;
  }
  bytes.resize(count);
  return bytes;
}

} // namespace keel
