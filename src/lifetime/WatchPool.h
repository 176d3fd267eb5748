// The memory of Watches. Each has a number, which takes half the room of a pointer in the shadow
// table.

#pragma once

#include "lifetime/Watch.h"
#include "platform/CrashGuard.h"

#include <cstdlib>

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
      addChunk();
    return std::exchange(spares, static_cast<Watch *>(spares->object));
  }
  void giveBack(Watch &watch) { watch.object = std::exchange(spares, &watch); }

private:
  /// A chunk is small enough to come from the heap, where it can take the place of freed IR. It
  /// leaves room for the allocator's header, so that the next one can follow at once.
  static constexpr size_t alignment = 1 << 15, chunkSize = alignment - sizeof(size_t);
  static constexpr size_t perChunk = (chunkSize - sizeof(size_t)) / sizeof(Watch);
  static constexpr size_t maxChunks = 1 << 20;
  struct Chunk {
    size_t first;
    Watch watches[perChunk];
  };

  [[gnu::noinline]] void addChunk() {
    // An aligned `new` would round the size up.
    void *memory = nullptr;
    if (count == maxChunks * perChunk || posix_memalign(&memory, alignment, chunkSize) != 0)
      throwOutOfMemory();
    auto *chunk = static_cast<Chunk *>(memory);
    chunk->first = count;
    chunks[count / perChunk] = chunk;
    for (Watch &watch : llvm::reverse(llvm::drop_begin(chunk->watches, count == 0)))
      giveBack(watch);
    count += perChunk;
  }

  /// Linked through their `object`.
  Watch *spares = nullptr;
  size_t count = 0;
  Chunk *chunks[maxChunks] = {};
};

} // namespace keel
