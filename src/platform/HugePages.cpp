#include "platform/HugePages.h"

#include "llvm/Support/Alignment.h"

#include <sys/mman.h>

namespace keel {

void preferHugePages(void *buffer, size_t size) {
  constexpr size_t hugePage = 2 << 20;
  if (size < 2 * hugePage)
    return;
  size_t skipped = llvm::offsetToAlignedAddr(buffer, llvm::Align(hugePage));
  madvise(static_cast<char *>(buffer) + skipped, llvm::alignDown(size - skipped, hugePage),
          MADV_HUGEPAGE);
}

// LLVM gets the memory of hash tables, large attributes and resources from this one function.
void *realAllocateBuffer(size_t, size_t) asm("__real__ZN4llvm15allocate_bufferEmm");
void *allocateBuffer(size_t, size_t) asm("__wrap__ZN4llvm15allocate_bufferEmm");

void *allocateBuffer(size_t size, size_t alignment) {
  void *buffer = realAllocateBuffer(size, alignment);
  preferHugePages(buffer, size);
  return buffer;
}

} // namespace keel
