#include "lifetime/Watch.h"

#include "lifetime/Tree.h"
#include "platform/FreeHook.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/RecyclingAllocator.h"

#include <pthread.h>

namespace keel {
namespace {

/// Orders a death on a pass's worker thread against Python dropping the same Watch.
class SpinLock {
public:
  SpinLock() { acquire(); }
  SpinLock(const SpinLock &) = delete;
  ~SpinLock() { release(); }

  static void acquire() {
    while (locked.exchange(true, std::memory_order_acquire))
      std::this_thread::yield();
  }
  static void release() { locked.store(false, std::memory_order_release); }

private:
  static inline std::atomic<bool> locked = false;
};

/// Never destroyed: handles can outlive static destructors.
auto &pool = *new llvm::RecyclingAllocator<llvm::BumpPtrAllocator, Watch>;

/// Needs the SpinLock.
void markDead(Watch &watch, const char *destroyer) {
  watchedMemory.find(watch.allocation)->store(nullptr, std::memory_order_relaxed);
  watch.destroyer.store(destroyer, std::memory_order_relaxed);
  if (&watch != watch.tree->root)
    watch.tree->deadPins.fetch_add(1, std::memory_order_relaxed);
}

} // namespace

[[gnu::noinline]] void onWatchedFree(ShadowTable::Slot &slot, const void *pointer) {
  SpinLock lock;
  auto *watch = static_cast<Watch *>(slot.load(std::memory_order_acquire));
  if (watch && watch->allocation == pointer)
    markDead(*watch, watch->tree->context.destroyer);
}

bool Watch::start() {
  pthread_atfork(SpinLock::acquire, SpinLock::release, SpinLock::release);

  // MLIR's own code must do the freeing: an op with free(), and its block with operator delete.
  mlir::MLIRContext owner(mlir::MLIRContext::Threading::DISABLED);
  ContextBase context;
  Tree tree{.context = context};
  mlir::ModuleOp module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&owner));
  std::array watches{create(Kind::Operation, module, allocationOf(module), tree, nullptr),
                     create(Kind::Block, module.getBody(), module.getBody(), tree, nullptr)};
  module->destroy();
  bool sawDeaths = llvm::none_of(watches, std::mem_fn(&Watch::isAlive));
  llvm::for_each(watches, std::mem_fn(&Watch::destroy));
  return sawDeaths;
}

Watch *Watch::create(Kind kind, void *object, void *allocation, Tree &tree, const void *opName) {
  ShadowTable::Slot &slot = watchedMemory.findOrMap(allocation);
  auto *watch =
      new (pool.Allocate()) Watch{object, allocation, &tree, nullptr, opName, nullptr, 0, kind};
  slot.store(watch, std::memory_order_release);
  return watch;
}

Watch *Watch::find(const void *allocation) {
  ShadowTable::Slot *slot = watchedMemory.find(allocation);
  return slot ? static_cast<Watch *>(slot->load(std::memory_order_relaxed)) : nullptr;
}

void Watch::prefetch(const void *address) { __builtin_prefetch(watchedMemory.find(address)); }

void Watch::abandon(const char *cause) {
  SpinLock lock;
  if (isAlive())
    markDead(*this, cause);
}

void Watch::destroy() {
  // Only then can another thread be freeing IR of this context. The lock is most of the cost.
  std::optional<SpinLock> lock;
  if (tree->context.mutex.isHeld() || tree->context.isSharedWithC())
    lock.emplace();
  if (isAlive())
    watchedMemory.find(allocation)->store(nullptr, std::memory_order_relaxed);
  else if (this != tree->root)
    tree->deadPins.fetch_sub(1, std::memory_order_relaxed);
  pool.Deallocate(this);
}

} // namespace keel
