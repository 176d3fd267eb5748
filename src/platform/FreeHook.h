// MLIR has no hook for the death of an op. It is linked statically with --wrap=free and the like,
// so every pointer that it frees passes through Allocator.cpp and is looked up here.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace keel {

/// A slot for every 32 bytes of address space, in a two-level table whose untouched pages cost
/// nothing. Watched objects are larger than that, so two never share a slot. It needs no lock to
/// read and never rehashes, and neighbours in the IR are neighbours here.
class ShadowTable {
public:
  /// Zero, or the number of what watches the object there.
  using Slot = std::atomic<uint32_t>;

  Slot *find(const void *pointer) {
    Slot *leaf = leafFor(pointer).load(std::memory_order_acquire);
    return leaf ? leaf + indexInLeaf(pointer) : nullptr;
  }

  /// Gives a slot to `pointer`, for which find() has none.
  [[gnu::noinline, gnu::cold]] void map(const void *pointer);
  /// For a pointer that has a slot.
  Slot &at(const void *pointer) {
    return leafFor(pointer).load(std::memory_order_relaxed)[indexInLeaf(pointer)];
  }

private:
  static constexpr unsigned addressBits = 48, leafBits = 26, granuleBits = 5;
  static constexpr uintptr_t leafCount = uintptr_t(1) << (addressBits - leafBits);

  std::atomic_ref<Slot *> leafFor(const void *pointer) {
    return std::atomic_ref(leaves[(reinterpret_cast<uintptr_t>(pointer) >> leafBits) % leafCount]);
  }
  static size_t indexInLeaf(const void *pointer) {
    return (reinterpret_cast<uintptr_t>(pointer) % (uintptr_t(1) << leafBits)) >> granuleBits;
  }

  Slot *leaves[leafCount];
};

/// Has no constructor, since memory is freed before constructors have run.
extern ShadowTable watchedMemory;

/// Called, on any thread, before memory whose slot is not zero is freed. Watch.cpp defines it.
void onWatchedFree(ShadowTable::Slot &slot, const void *pointer);

} // namespace keel
