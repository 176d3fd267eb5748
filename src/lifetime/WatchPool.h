// The memory of Watches. Each has a number, which takes half the room of a pointer in the shadow
// table.

#pragma once

#include "lifetime/Watch.h"

#include <bit>

namespace keel {

/// Lives as long as the process, since handles can outlive static destructors. All but at() needs
/// the GIL.
class WatchPool {
public:
  /// Never zero.
  static uint32_t numberOf(const Watch &watch) {
    auto *chunk = reinterpret_cast<const Chunk *>(reinterpret_cast<const char *>(&watch) -
                                                  reinterpret_cast<uintptr_t>(&watch) % alignment);
    return chunk->first + (&watch - chunk->watches);
  }
  Watch &at(uint32_t number) const { return chunks[number / perChunk]->watches[number % perChunk]; }

  /// Room for a Watch.
  void *take() {
    if (LLVM_UNLIKELY(!spares))
      addSpares();
    return std::exchange(spares, static_cast<Watch *>(spares->object));
  }
  void giveBack(Watch &watch) { watch.object = std::exchange(spares, &watch); }

private:
  static constexpr size_t perChunk = 1 << 14, perBatch = 64;
  struct Chunk {
    uint32_t first;
    Watch watches[perChunk];
  };
  static constexpr size_t alignment = std::bit_ceil(sizeof(Chunk));

  /// A few at a time, so that pages are touched only when they are needed.
  [[gnu::noinline]] void addSpares() {
    if (count % perChunk == 0) {
      if (count / perChunk == std::size(chunks))
        throw std::bad_alloc();
      auto *chunk = static_cast<Chunk *>(operator new(sizeof(Chunk), std::align_val_t(alignment)));
      chunk->first = count;
      chunks[count / perChunk] = chunk;
    }
    for (size_t number = count + perBatch; number-- > std::max<size_t>(count, 1);)
      giveBack(at(number));
    count += perBatch;
  }

  /// Linked through their `object`.
  Watch *spares = nullptr;
  size_t count = 0;
  Chunk *chunks[(size_t(1) << 32) / perChunk] = {};
};

} // namespace keel
