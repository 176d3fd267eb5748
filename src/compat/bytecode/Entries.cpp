#include "compat/bytecode/Entries.h"

#include "compat/bytecode/Invariants.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace keel::bytecode {
namespace {

class Loader {
public:
  Loader(File &file, ArrayRef<AsmDialectResourceHandle> resources, Location location,
         const Limits &limits)
      : file(file), resources(resources), location(location), limits(limits),
        allSlots(file.attributes.size(), file.types.size()) {}

  LogicalResult readVersions();

  template <typename T>
  LogicalResult getAll(std::vector<T> &values) {
    values.resize(slots<T>().size());
    for (auto [index, value] : llvm::enumerate(values)) {
      value = get<T>(index);
      if (!value)
        return failure();
    }
    return success();
  }

private:
  class Reader;

  template <typename T>
  struct Slot {
    T value;
    unsigned height = 0;
    bool isStarted = false;
  };

  template <typename T>
  std::vector<Slot<T>> &slots() {
    return std::get<std::vector<Slot<T>>>(allSlots);
  }

  template <typename T>
  T get(size_t index);
  template <typename T>
  T parse(const File::Entry &entry);
  template <typename T>
  T decode(const File::Entry &entry, unsigned &height);
  const BytecodeDialectInterface *decoderOf(StringRef dialect);

  File &file;
  ArrayRef<AsmDialectResourceHandle> resources;
  Location location;
  const Limits &limits;
  std::tuple<std::vector<Slot<Attribute>>, std::vector<Slot<Type>>> allSlots;
  llvm::StringMap<std::unique_ptr<DialectVersion>> versions;
  const BytecodeDialectInterface *recentDecoder = nullptr;
  unsigned depth = 0;
};

/// What a dialect's decoder reads one entry through.
///
/// A decoder reserves memory for a list as soon as it has read the length, and nothing tells a
/// length from any other number. So a cautious reader replaces each large number by one that is
/// harmless, but still too large for a length. If the decoder gets through, none was a length, and
/// the entry can be read again as it is.
class Loader::Reader final : public DialectBytecodeReader {
public:
  Reader(Loader &loader, Bytes bytes, bool isCautious)
      : bytes(bytes), loader(loader), isCautious(isCautious) {}

  InFlightDiagnostic emitError(const Twine &message) const override {
    return mlir::emitError(loader.location, message);
  }
  FailureOr<const DialectVersion *> getDialectVersion(StringRef dialect) const override {
    auto found = loader.versions.find(dialect);
    if (found == loader.versions.end())
      return failure();
    return found->second.get();
  }
  MLIRContext *getContext() const override { return loader.location.getContext(); }
  uint64_t getBytecodeVersion() const override { return loader.file.version; }

  LogicalResult readAttribute(Attribute &result) override {
    return resolve(bytes.number(), result);
  }
  LogicalResult readOptionalAttribute(Attribute &result) override {
    auto [index, isPresent] = bytes.numberAndFlag();
    return isPresent ? resolve(index, result) : status();
  }
  LogicalResult readType(Type &result) override { return resolve(bytes.number(), result); }

  LogicalResult readVarInt(uint64_t &result) override {
    result = bytes.number();
    constexpr uint64_t harmless = 1 << 16, flagBits = 3;
    if (uint64_t limit = std::max<uint64_t>(harmless, 2 * bytes.size() + 8);
        isCautious && result > limit) {
      result = (limit & ~flagBits) | (result & flagBits);
      hasReplacedNumber = true;
    }
    return status();
  }

  LogicalResult readSignedVarInt(int64_t &result) override {
    result = static_cast<int64_t>(readZigzag());
    return status();
  }

  FailureOr<APInt> readAPIntWithKnownWidth(unsigned width) override {
    SmallVector<uint64_t, 2> words(width <= 64 ? 1 : bytes.count("words"));
    for (uint64_t &word : words)
      word = width <= 8 ? bytes.byte() : readZigzag();
    // The builtin decoder uses the result even if it is a failure.
    return words.empty() ? APInt(width, 0) : APInt(width, words);
  }

  FailureOr<APFloat> readAPFloatWithKnownSemantics(const llvm::fltSemantics &semantics) override {
    return APFloat(semantics, *readAPIntWithKnownWidth(APFloat::getSizeInBits(semantics)));
  }

  LogicalResult readString(StringRef &result) override {
    result = bytes.lookUp(loader.file.strings, bytes.number(), "string");
    return status();
  }
  LogicalResult readBlob(ArrayRef<char> &result) override {
    StringRef blob = bytes.takeBlob().rest();
    result = {blob.data(), blob.size()};
    return status();
  }
  LogicalResult readBool(bool &result) override {
    result = bytes.byte();
    return status();
  }

  Bytes bytes;
  /// That of the highest entry read.
  unsigned height = 0;
  bool hasReplacedNumber = false;

private:
  FailureOr<AsmDialectResourceHandle> readResourceHandle() override {
    AsmDialectResourceHandle handle = bytes.lookUp(loader.resources, bytes.number(), "resource");
    return bytes.isDamaged() ? FailureOr<AsmDialectResourceHandle>() : handle;
  }

  LogicalResult status() const { return failure(bytes.isDamaged()); }

  uint64_t readZigzag() {
    auto [magnitude, isNegative] = bytes.numberAndFlag();
    return isNegative ? ~magnitude : magnitude;
  }

  template <typename T>
  LogicalResult resolve(uint64_t index, T &result) {
    auto &slots = loader.slots<T>();
    if (!bytes.checkIndex(index, slots.size(), std::is_same_v<T, Type> ? "type" : "attribute") ||
        bytes.isDamaged())
      return failure();
    result = loader.get<T>(index);
    height = std::max(height, slots[index].height);
    return success(bool(result));
  }

  Loader &loader;
  bool isCautious;
};

const BytecodeDialectInterface *Loader::decoderOf(StringRef dialect) {
  if (!recentDecoder || recentDecoder->getDialect()->getNamespace() != dialect)
    recentDecoder = dyn_cast_if_present<BytecodeDialectInterface>(
        location.getContext()->getOrLoadDialect(dialect));
  if (!recentDecoder)
    emitError(location) << "the dialect '" << dialect
                        << "' is unknown, or has no encoding of its own in bytecode";
  return recentDecoder;
}

LogicalResult Loader::readVersions() {
  for (auto &[dialect, data] : file.dialectVersions) {
    const BytecodeDialectInterface *decoder = decoderOf(dialect);
    Reader reader(*this, file.read(data), /*isCautious=*/false);
    versions[dialect] = decoder ? decoder->readVersion(reader) : nullptr;
    if (!versions[dialect])
      return failure();
  }
  return success();
}

template <typename T>
T Loader::get(size_t index) {
  Slot<T> &slot = slots<T>()[index];
  if (slot.value)
    return slot.value;
  const File::Entry &entry = (std::is_same_v<T, Type> ? file.types : file.attributes)[index];
  auto fail = [&](const Twine &description) {
    file.read(entry.data).fail(description);
    return T();
  };
  if (std::exchange(slot.isStarted, true))
    return fail("an attribute or type contains itself");

  llvm::SaveAndRestore deeper(depth, depth + 1);
  bool isTooDeep = depth > limits.entryDepth || (entry.isText && limits.isTooDeep(entry.data));
  if (!isTooDeep)
    slot.value = entry.isText ? parse<T>(entry) : decode<T>(entry, slot.height);
  if (isTooDeep || slot.height > limits.entryDepth)
    return slot.value = fail("an attribute or type nests too deeply");
  return slot.value;
}

template <typename T>
T Loader::parse(const File::Entry &entry) {
  Bytes bytes = file.read(entry.data);
  StringRef text = entry.data;
  if (!text.consume_back(StringRef("\0", 1))) {
    bytes.fail("a text has no end");
    return {};
  }
  size_t size = 0;
  T value;
  if constexpr (std::is_same_v<T, Type>)
    value = parseType(text, location.getContext(), &size, /*isKnownNullTerminated=*/true);
  else
    value = parseAttribute(text, location.getContext(), {}, &size, /*isKnownNullTerminated=*/true);
  if (!value)
    return {};
  bytes.take(size + 1);
  bytes.expectEnd("an attribute or type");
  return bytes.isDamaged() ? T() : value;
}

template <typename T>
T Loader::decode(const File::Entry &entry, unsigned &height) {
  const BytecodeDialectInterface *decoder = decoderOf(entry.dialect);
  if (!decoder)
    return {};

  Bytes bytes = file.read(entry.data);
  bool isCautious = true;
  Reader preview(*this, bytes, /*isCautious=*/false);
  if (std::is_same_v<T, Type>
          ? entry.dialect == "quant" && failed(previewQuantizedType(preview))
          : entry.dialect == "builtin" &&
                failed(previewBuiltinAttribute(preview, bytes.size(), isCautious)))
    return {};
  for (;; isCautious = false) {
    Reader reader(*this, bytes, isCautious);
    T value;
    if constexpr (std::is_same_v<T, Type>)
      value = decoder->readType(reader);
    else
      value = decoder->readAttribute(reader);
    if (!value) {
      bytes.fail("an attribute or type is malformed");
      return {};
    }
    if (reader.hasReplacedNumber)
      continue;
    reader.bytes.expectEnd("an attribute or type");
    height = reader.height + 1;
    auto emitError = [&] { return reader.emitError("malformed attribute or type: "); };
    return bytes.isDamaged() || failed(checkDecoded(value, emitError)) ? T() : value;
  }
}

} // namespace

FailureOr<Entries> loadEntries(File &file, ArrayRef<AsmDialectResourceHandle> resources,
                               Location location, const Limits &limits) {
  Loader loader(file, resources, location, limits);
  Entries entries;
  if (failed(loader.readVersions()) || failed(loader.getAll(entries.attributes)) ||
      failed(loader.getAll(entries.types)))
    return failure();
  return entries;
}

} // namespace keel::bytecode
