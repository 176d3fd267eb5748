#include "platform/Allocator.h"

#include "platform/CrashGuard.h"
#include "platform/FreeHook.h"

#include "llvm/ADT/STLExtras.h"

#include <cstdlib>
#include <new>

namespace keel {
namespace {

/// Makes a stack that is about to overflow do so here, where the guard can recover, and not under
/// the allocator's lock.
[[gnu::always_inline, gnu::no_sanitize("address")]] inline void probeStack() {
  constexpr size_t allocatorFrames = 4096;
  std::ignore = +*(static_cast<volatile char *>(__builtin_frame_address(0)) - allocatorFrames);
}

[[gnu::always_inline, gnu::no_sanitize("address")]] inline void noteFreed(const void *pointer) {
  probeStack();
  ShadowTable::Slot *slot = watchedMemory.find(pointer);
  if (slot && LLVM_UNLIKELY(slot->load(std::memory_order_relaxed)))
    onWatchedFree(*slot, pointer);
}

[[gnu::always_inline, gnu::no_sanitize("address")]] inline void *
allocateWith(void *(*allocate)(size_t), size_t size) {
  probeStack();
  try {
    return allocate(size);
  } catch (const std::bad_alloc &) {
    throwOutOfMemory();
  }
}

constexpr size_t largestUnchecked = size_t(1) << 20;

} // namespace
} // namespace keel

// A wrapper's frame stays on the stack, where it shows that the allocator is running.
#define KEEL_WRAPPER [[gnu::noinline, gnu::no_sanitize("address"), clang::disable_tail_calls]]

// The linker fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

void *__real_malloc(size_t size);
void *__real__Znwm(size_t size);
void *__real__Znam(size_t size);
void __real_free(void *pointer);
void __real__ZdlPv(void *pointer);
void __real__ZdlPvm(void *pointer, size_t size);

KEEL_WRAPPER void *__wrap_malloc(size_t size) {
  keel::probeStack();
  void *memory = __real_malloc(size);
  if (LLVM_UNLIKELY(!memory) && size && size < keel::largestUnchecked)
    keel::throwOutOfMemory();
  return memory;
}

KEEL_WRAPPER void *__wrap__Znwm(size_t size) { return keel::allocateWith(__real__Znwm, size); }
KEEL_WRAPPER void *__wrap__Znam(size_t size) { return keel::allocateWith(__real__Znam, size); }

KEEL_WRAPPER void __wrap_free(void *pointer) {
  keel::noteFreed(pointer);
  __real_free(pointer);
}

KEEL_WRAPPER void __wrap__ZdlPv(void *pointer) {
  keel::noteFreed(pointer);
  __real__ZdlPv(pointer);
}

KEEL_WRAPPER void __wrap__ZdlPvm(void *pointer, size_t size) {
  keel::noteFreed(pointer);
  __real__ZdlPvm(pointer, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

bool keel::isAllocator(uintptr_t address) {
  auto isAnyOf = [&](auto *...functions) {
    return ((address == reinterpret_cast<uintptr_t>(functions)) || ...);
  };
  return isAnyOf(__wrap_malloc, __wrap__Znwm, __wrap__Znam, __wrap_free, __wrap__ZdlPv,
                 __wrap__ZdlPvm, __real_malloc, __real__Znwm, __real_free, ::calloc, ::realloc,
                 ::aligned_alloc, ::posix_memalign);
}
