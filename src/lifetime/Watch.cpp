// MLIR has no hook for the death of an op. It is linked statically with --wrap=free and the like,
// so every pointer that it frees passes through here and is looked up among the watched ones.

#include "lifetime/Watch.h"

#include "lifetime/Tree.h"

#include "llvm/Support/Allocator.h"
#include "llvm/Support/RecyclingAllocator.h"

#include <sys/mman.h>

namespace keel {
namespace {

/// A slot for every 32 bytes of address space, in a two-level table whose untouched pages cost
/// nothing. Watched objects are larger than that, so two never share a slot. It needs no lock to
/// read and never rehashes, and neighbours in the IR are neighbours here.
class ShadowTable {
public:
  using Slot = std::atomic<Watch *>;

  Slot *find(const void *pointer) {
    Slot *leaf = leafFor(pointer).load(std::memory_order_acquire);
    return leaf ? leaf + indexInLeaf(pointer) : nullptr;
  }

  Slot &findOrMap(const void *pointer) {
    if (Slot *slot = find(pointer))
      return *slot;
    void *leaf = mmap(nullptr, sizeof(Slot) << (leafBits - granuleBits), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (leaf == MAP_FAILED)
      throw std::bad_alloc();
    leafFor(pointer).store(static_cast<Slot *>(leaf), std::memory_order_release);
    return *find(pointer);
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
ShadowTable table;

/// Orders a death on a pass's worker thread against Python dropping the same Watch.
class SpinLock {
public:
  SpinLock() {
    while (locked.exchange(true, std::memory_order_acquire))
      std::this_thread::yield();
  }
  SpinLock(const SpinLock &) = delete;
  ~SpinLock() { locked.store(false, std::memory_order_release); }

private:
  static inline std::atomic<bool> locked = false;
};

/// Never destroyed: handles can outlive static destructors.
auto &pool = *new llvm::RecyclingAllocator<llvm::BumpPtrAllocator, Watch>;

/// Needs the SpinLock.
void markDead(Watch &watch, const char *destroyer) {
  table.find(watch.allocation)->store(nullptr, std::memory_order_relaxed);
  watch.destroyer.store(destroyer, std::memory_order_relaxed);
  if (&watch != watch.tree->root)
    watch.tree->deadPins.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::noinline]] void reportDeath(ShadowTable::Slot &slot, const void *pointer) {
  SpinLock lock;
  Watch *watch = slot.load(std::memory_order_acquire);
  if (watch && watch->allocation == pointer)
    markDead(*watch, watch->tree->context.destroyer);
}

[[gnu::always_inline]] inline void noteFreed(const void *pointer) {
  ShadowTable::Slot *slot = table.find(pointer);
  if (slot && LLVM_UNLIKELY(slot->load(std::memory_order_relaxed)))
    reportDeath(*slot, pointer);
}

} // namespace

Watch *Watch::create(Kind kind, void *object, void *allocation, Tree &tree, const void *opName) {
  ShadowTable::Slot &slot = table.findOrMap(allocation);
  auto *watch =
      new (pool.Allocate()) Watch{object, allocation, &tree, nullptr, opName, nullptr, 0, kind};
  slot.store(watch, std::memory_order_release);
  return watch;
}

Watch *Watch::find(const void *allocation) {
  ShadowTable::Slot *slot = table.find(allocation);
  return slot ? slot->load(std::memory_order_relaxed) : nullptr;
}

void Watch::prefetch(const void *address) { __builtin_prefetch(table.find(address)); }

void Watch::abandon(const char *cause) {
  SpinLock lock;
  if (isAlive())
    markDead(*this, cause);
}

void Watch::destroy() {
  SpinLock lock;
  if (isAlive())
    table.find(allocation)->store(nullptr, std::memory_order_relaxed);
  else if (this != tree->root)
    tree->deadPins.fetch_sub(1, std::memory_order_relaxed);
  pool.Deallocate(this);
}

} // namespace keel

// The linker fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void __real_free(void *pointer);
void __real__ZdlPv(void *pointer);
void __real__ZdlPvm(void *pointer, size_t size);

void __wrap_free(void *pointer) {
  keel::noteFreed(pointer);
  __real_free(pointer);
}

void __wrap__ZdlPv(void *pointer) {
  keel::noteFreed(pointer);
  __real__ZdlPv(pointer);
}

void __wrap__ZdlPvm(void *pointer, size_t size) {
  keel::noteFreed(pointer);
  __real__ZdlPvm(pointer, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
