// The numbers and blobs that bytecode is made of.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/Endian.h"

#include <string>
#include <utility>

namespace keel::bytecode {

/// The first thing found wrong with a file.
struct Damage {
  const char *position = nullptr;
  std::string description;

  explicit operator bool() const { return position; }
};

/// Reads a part of a file. After damage it is empty and gives zeros, so its callers' loops end
/// without a test of each read.
class Bytes {
public:
  Bytes(llvm::StringRef data, Damage &damage) : data(data), damage(&damage) {}

  llvm::StringRef rest() const { return data; }
  size_t size() const { return data.size(); }
  bool empty() const { return data.empty(); }
  bool isDamaged() const { return bool(*damage); }

  [[gnu::cold]] void fail(const llvm::Twine &description) {
    if (!*damage)
      *damage = {data.begin(), description.str()};
    data = data.drop_front(data.size());
  }

  /// The next `size` bytes, to be read on their own.
  Bytes take(uint64_t size) {
    if (size > data.size()) {
      fail("it ends too soon");
      return *this;
    }
    return {std::exchange(data, data.drop_front(size)).take_front(size), *damage};
  }

  Bytes takeBlob() { return take(number()); }

  uint8_t byte() {
    llvm::StringRef taken = take(1).data;
    return taken.empty() ? 0 : taken.front();
  }

  uint64_t number() {
    if (data.empty() || !(data.front() & 1))
      return longNumber();
    return std::exchange(data, data.drop_front()).bytes_begin()[0] >> 1;
  }

  std::pair<uint64_t, bool> numberAndFlag() {
    uint64_t both = number();
    return {both >> 1, both & 1};
  }

  /// `claimed`, if what is left has room for that many things of a byte or more.
  size_t checkCount(uint64_t claimed, const char *things) {
    if (claimed <= data.size())
      return claimed;
    fail("there is no room for " + llvm::Twine(claimed) + " " + things);
    return 0;
  }

  size_t count(const char *things) { return checkCount(number(), things); }

  bool checkIndex(uint64_t index, size_t size, const char *thing) {
    if (index >= size)
      fail(llvm::Twine("there is no ") + thing + " " + llvm::Twine(index));
    return index < size;
  }

  template <typename Table>
  auto lookUp(const Table &table, uint64_t index, const char *thing) {
    return checkIndex(index, table.size(), thing) ? table[index] : typename Table::value_type();
  }

  /// Skips to a multiple of `alignment`, counted from `fileStart`.
  void skipPadding(uint64_t alignment, const char *fileStart) {
    if (!llvm::has_single_bit(alignment))
      return fail("an alignment is not a power of two");
    take(-static_cast<uint64_t>(data.begin() - fileStart) % alignment);
  }

  void expectEnd(const char *part) {
    if (!data.empty())
      fail(llvm::Twine("there are bytes after the end of ") + part);
  }

private:
  [[gnu::noinline]] uint64_t longNumber() {
    if (data.size() >= sizeof(uint64_t) && data.front()) {
      uint64_t word = llvm::support::endian::read64le(data.data());
      unsigned size = llvm::countr_zero(word) + 1, beyond = 64 - 8 * size;
      data = data.drop_front(size);
      return word << beyond >> beyond >> size;
    }
    uint8_t first = byte();
    // Each trailing zero of the first byte announces another byte.
    unsigned more = llvm::countr_zero(first);
    uint64_t high = 0;
    for (unsigned shift = 0; uint8_t next : take(more).data.bytes())
      high |= uint64_t(next) << std::exchange(shift, shift + 8);
    return first ? high << (7 - more) | first >> (more + 1) : high;
  }

  llvm::StringRef data;
  Damage *damage;
};

} // namespace keel::bytecode
