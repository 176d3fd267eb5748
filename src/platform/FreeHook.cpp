#include "platform/FreeHook.h"

#include <new>

#include <sys/mman.h>

namespace keel {

ShadowTable watchedMemory;

void ShadowTable::map(const void *pointer) {
  void *leaf = mmap(nullptr, sizeof(Slot) << (leafBits - granuleBits), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (leaf == MAP_FAILED)
    throw std::bad_alloc();
  leafFor(pointer).store(static_cast<Slot *>(leaf), std::memory_order_release);
}

} // namespace keel
