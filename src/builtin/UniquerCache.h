// A small cache in front of MLIR's uniquer, whose hashing costs more than a call from Python does.

#pragma once

#include "context/Context.h"

#include <array>

namespace keel {

/// The entries that a context made last, one for each bucket. Entry is empty by default.
template <typename Entry>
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
  static constexpr unsigned bucketBits = 10;
  std::array<Entry, 1 << bucketBits> entries{};
};

} // namespace keel
