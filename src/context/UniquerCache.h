// Small caches in front of MLIR's uniquer, whose hashing costs more than a call from Python does.
// What it makes lives as long as the context, so no entry goes stale. They need the GIL.

#pragma once

#include "context/Context.h"

#include "mlir/IR/BuiltinAttributes.h"

#include <array>
#include <bit>

namespace keel {

/// The entries that a context made last, one for each bucket. Entry is empty by default.
template <typename Entry, unsigned bucketBits = 10>
class UniquerCache : public Context::State {
public:
  /// The caller checks whether the entry is the one it wants, and otherwise replaces it.
  static Entry &at(Context &context, const void *part, llvm::ArrayRef<int64_t> numbers) {
    constexpr uint64_t goldenRatio = 0x9e3779b97f4a7c15;
    auto hash = reinterpret_cast<uint64_t>(part);
    for (int64_t number : numbers)
      hash = hash * goldenRatio + number;
    return context.state<UniquerCache>().entries[hash * goldenRatio >> (64 - bucketBits)];
  }

private:
  std::array<Entry, 1 << bucketBits> entries{};
};

/// A number, a uniqued object or the address of a constant, as part of a key.
template <typename Part>
int64_t keyPart(Part part) {
  if constexpr (std::is_floating_point_v<Part>)
    return std::bit_cast<int64_t>(static_cast<double>(part));
  else if constexpr (std::is_integral_v<Part>)
    return part;
  else if constexpr (std::is_pointer_v<Part>)
    return reinterpret_cast<int64_t>(part);
  else
    return reinterpret_cast<int64_t>(part.getAsOpaquePointer());
}

/// `make(context, parts...)`, or what that gave lately. `make` goes by its arguments alone, and
/// returns a uniqued object or throws. The parts must belong to `context`.
template <auto make, typename... Parts>
auto remembered(Context &context, Parts... parts) {
  using Result = decltype(make(context, parts...));
  using Key = std::array<int64_t, sizeof...(Parts)>;
  struct Entry {
    Key key;
    const void *result;
  };
  Key key{keyPart(parts)...};
  Entry &entry = UniquerCache<Entry, 8>::at(context, nullptr, key);
  if (!entry.result || entry.key != key)
    entry = {key, make(context, parts...).getAsOpaquePointer()};
  return Result::getFromOpaquePointer(entry.result);
}

/// A hash of the start of `list`, for recentOr().
template <typename List>
int64_t sampleOfList(const List &list) {
  constexpr size_t longest = 8;
  uint64_t hash = list.size();
  for (size_t i = 0; i < std::min<size_t>(list.size(), longest); ++i)
    hash = 31 * hash + keyPart(list[i]);
  return static_cast<int64_t>(hash);
}

/// `make()`, or what it gave lately if `matches` accepts that. `sample` picks the bucket.
template <typename Result, typename Matches, typename Make>
Result recentOr(Context &context, llvm::ArrayRef<int64_t> sample, Matches matches, Make make) {
  Result &recent = UniquerCache<Result, 8>::at(context, nullptr, sample);
  return recent && matches(recent) ? recent : recent = make();
}

/// A hash of the ends of `text`, which is good enough to pick a bucket.
inline std::array<int64_t, 3> sampleOf(llvm::StringRef text) {
  std::array<int64_t, 3> sample{static_cast<int64_t>(text.size())};
  if (text.size() < sizeof(int64_t)) {
    for (unsigned char character : text)
      sample[1] = sample[1] << CHAR_BIT | character;
    return sample;
  }
  std::memcpy(&sample[1], text.begin(), sizeof(int64_t));
  std::memcpy(&sample[2], text.end() - sizeof(int64_t), sizeof(int64_t));
  // The hash multiplies, which carries only towards the top.
  sample[2] ^= static_cast<int64_t>(static_cast<uint64_t>(sample[2]) >> 32);
  return sample;
}

/// StringAttr::get(), for names, which programs repeat.
inline mlir::StringAttr stringAttr(Context &context, llvm::StringRef text) {
  struct Entry {
    llvm::StringRef text;
    mlir::StringAttr attribute;
  };
  mlir::MLIRContext *raw = context.get();
  Entry &entry = UniquerCache<Entry, 8>::at(context, nullptr, sampleOf(text));
  if (!entry.attribute || entry.text != text) {
    auto made = mlir::StringAttr::get(raw, text);
    entry = {made.getValue(), made};
  }
  return entry.attribute;
}

} // namespace keel
