#include "lifetime/Watch.h"

#include "lifetime/Tree.h"
#include "lifetime/WatchPool.h"
#include "platform/FreeHook.h"

#include "mlir/IR/BuiltinOps.h"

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

constinit WatchPool pool;

/// `named` gives the op whose name errors will show, or null.
[[gnu::always_inline]] inline Watch *findOrCreate(Watch::Kind kind, void *object, void *allocation,
                                                  Tree &tree, auto named) {
  if (LLVM_UNLIKELY(!watchedMemory.find(allocation)))
    watchedMemory.map(allocation);
  ShadowTable::Slot &slot = watchedMemory.at(allocation);
  if (uint32_t found = slot.load(std::memory_order_relaxed))
    return &pool.at(found);
  mlir::Operation *op = named();
  const void *opName = op ? op->getName().getAsOpaquePointer() : nullptr;
  auto *watch = new (pool.take())
      Watch{object, &tree, reinterpret_cast<intptr_t>(allocation), opName, nullptr, 0, kind};
  slot.store(WatchPool::numberOf(*watch), std::memory_order_release);
  return watch;
}

void recycle(Watch &watch) {
  if (LLVM_LIKELY(watch.isAlive()))
    watchedMemory.at(watch.allocation()).store(0, std::memory_order_relaxed);
  else if (&watch != watch.tree->root)
    watch.tree->deadPins.fetch_sub(1, std::memory_order_relaxed);
  pool.giveBack(watch);
}

[[gnu::noinline, gnu::cold]] void recycleLocked(Watch &watch) {
  SpinLock lock;
  recycle(watch);
}

/// Needs the SpinLock.
void markDead(Watch &watch, const char *destroyer) {
  watchedMemory.at(watch.allocation()).store(0, std::memory_order_relaxed);
  watch.fate.store(~reinterpret_cast<intptr_t>(destroyer), std::memory_order_relaxed);
  if (&watch != watch.tree->root)
    watch.tree->deadPins.fetch_add(1, std::memory_order_relaxed);
}

} // namespace

[[gnu::noinline]] void onWatchedFree(ShadowTable::Slot &slot, const void *pointer) {
  SpinLock lock;
  uint32_t number = slot.load(std::memory_order_acquire);
  if (!number)
    return;
  if (Watch &watch = pool.at(number); watch.allocation() == pointer)
    markDead(watch, watch.tree->context.destroyer);
}

bool Watch::start() {
  pthread_atfork(SpinLock::acquire, SpinLock::release, SpinLock::release);

  // MLIR's own code must do the freeing: an op with free(), and its block with operator delete.
  mlir::MLIRContext owner(mlir::MLIRContext::Threading::DISABLED);
  ContextBase context;
  Tree tree{.context = context};
  mlir::ModuleOp module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&owner));
  std::array watches{of(module, tree), of(module.getBody(), tree)};
  module->destroy();
  bool sawDeaths = llvm::none_of(watches, std::mem_fn(&Watch::isAlive));
  llvm::for_each(watches, std::mem_fn(&Watch::destroy));
  return sawDeaths;
}

Watch *Watch::of(mlir::Operation *op, Tree &tree) {
  return findOrCreate(Kind::Operation, op, allocationOf(op), tree, [&] { return op; });
}

Watch *Watch::of(mlir::Block *block, Tree &tree) {
  return findOrCreate(Kind::Block, block, allocationOf(block), tree,
                      [&] { return block->getParentOp(); });
}

Watch *Watch::of(mlir::BlockArgument argument, Tree &tree) {
  return findOrCreate(Kind::Argument, allocationOf(argument), allocationOf(argument), tree,
                      [&] { return argument.getOwner()->getParentOp(); });
}

Watch *Watch::find(const void *allocation) {
  ShadowTable::Slot *slot = watchedMemory.find(allocation);
  uint32_t number = slot ? slot->load(std::memory_order_relaxed) : 0;
  return number ? &pool.at(number) : nullptr;
}

void Watch::prefetch(const void *address) { __builtin_prefetch(watchedMemory.find(address)); }

void Watch::abandon(const char *cause) {
  SpinLock lock;
  if (isAlive())
    markDead(*this, cause);
}

void Watch::destroy() {
  // Only then can another thread be freeing IR of this context. The lock is most of the cost.
  if (LLVM_UNLIKELY(tree->context.mutex.isHeld() || tree->context.isSharedWithC()))
    recycleLocked(*this);
  else
    recycle(*this);
}

} // namespace keel
