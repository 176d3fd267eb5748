#include "jit/runtime/Call.h"

#include "jit/lowering/Checks.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <sys/mman.h>

namespace keel::jit {
namespace {

thread_local Call *current = nullptr;

/// As NumPy does: faulting in a large result page by page would take longer than computing it.
void preferHugePages(void *buffer, size_t size) {
  constexpr size_t threshold = 4 << 20, pageSize = 4096;
  if (size < threshold)
    return;
  size_t skipped = llvm::offsetToAlignedAddr(buffer, llvm::Align(pageSize));
  madvise(static_cast<char *>(buffer) + skipped, size - skipped, MADV_HUGEPAGE);
}

} // namespace

llvm::Error Call::defineRuntime(Engine &engine) {
  auto address = [](auto *function) { return reinterpret_cast<void *>(function); };
  const std::pair<llvm::StringRef, void *> symbols[] = {
      {"aligned_alloc", address(allocate)},
      {"malloc", address(+[](size_t size) { return allocate(1, size); })},
      {"calloc", address(+[](size_t count, size_t size) {
         size = llvm::SaturatingMultiply(count, size);
         return std::memset(allocate(1, size), 0, size);
       })},
      {"free", address(deallocate)},
      {"abort", address(+[] { leave(Outcome::Aborted); })},
      {failureSymbol, address(+[](int64_t check, int64_t first, int64_t second) {
         leave(Outcome::CheckFailed, check, first, second);
       })}};
  for (auto [name, function] : symbols)
    if (llvm::Error error = engine.define(name, function))
      return error;
  return llvm::Error::success();
}

Call::~Call() {
  for (void *buffer : buffers)
    std::free(buffer);
}

Call::Outcome Call::run(PackedFunction function, void **arguments) {
  current = this;
  if (setjmp(resume) == 0)
    function(arguments);
  return outcome;
}

void Call::leave(Outcome outcome, int64_t a, int64_t b, int64_t c) {
  current->outcome = outcome;
  llvm::copy(llvm::ArrayRef<int64_t>{a, b, c}, current->details);
  std::longjmp(current->resume, 1);
}

void *Call::allocate(size_t alignment, size_t size) {
  void *buffer = nullptr;
  if (size > PTRDIFF_MAX ||
      posix_memalign(&buffer, std::max(alignment, sizeof(void *)), std::max<size_t>(size, 1)) != 0)
    leave(Outcome::OutOfMemory, size);
  preferHugePages(buffer, size);
  current->buffers.insert(buffer);
  return buffer;
}

void Call::deallocate(void *buffer) {
  if (buffer && !current->buffers.erase(buffer))
    leave(Outcome::BadFree);
  std::free(buffer);
}

} // namespace keel::jit
