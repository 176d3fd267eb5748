#include "jit/runtime/Call.h"

#include "jit/runtime/Footprint.h"
#include "jit/runtime/Team.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cstring>
#include <pthread.h>
#include <sys/mman.h>

namespace keel::jit {
namespace {

/// Null on a thread that LLVM-dialect code has started itself.
thread_local Call *current = nullptr;

/// As NumPy does: faulting in a large result page by page would take longer than computing it.
void preferHugePages(void *buffer, size_t size) {
  constexpr size_t threshold = 4 << 20, pageSize = 4096;
  if (size < threshold)
    return;
  size_t skipped = llvm::offsetToAlignedAddr(buffer, llvm::Align(pageSize));
  madvise(static_cast<char *>(buffer) + skipped, size - skipped, MADV_HUGEPAGE);
}

struct Stack {
  uintptr_t low = 0;
  size_t size = 0;
};

Stack stackOfThisThread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return {};
  void *low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), size};
}

/// How far compiled code may take the stack down from `here`.
uintptr_t usableStackEnd(uintptr_t here) {
  // The rest is for the C library, the runtime and signal handlers.
  constexpr size_t leastSpare = 12 << 10, mostSpare = 256 << 10;
  // A stack without a limit would take all memory, and that of a coroutine is unknown.
  constexpr size_t most = 1 << 30, assumed = 128 << 10;
  thread_local const Stack stack = stackOfThisThread();
  size_t left = here - stack.low;
  if (left > stack.size)
    return here - assumed;
  return here - std::min(left, most) + std::clamp(stack.size / 4, leastSpare, mostSpare);
}

int64_t hasIdentityLayout(int64_t rank, const int64_t *descriptor, int64_t bytes) {
  Footprint footprint = Footprint::ofDescriptor(rank, descriptor, bytes);
  auto [first, end] = footprint.span();
  return first == end || (footprint.isDense() && footprint.origin == descriptor[1]);
}

} // namespace

void *Call::findRuntime(llvm::StringRef symbol) {
  using Descriptor = const int64_t *;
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
      {abi::fail, address(+[](int64_t check, int64_t first, int64_t second) {
         leave(Outcome::CheckFailed, check, first, second);
       })},
      {abi::overflow, address(+[] { leave(Outcome::StackOverflow); })},
      {abi::poll, address(+[] {
         if (current && current->shouldStop())
           leave(Outcome::Interrupted);
       })},
      {abi::limits, address(+[] {
         thread_local Limits none;
         return current ? &current->limits : &none;
       })},
      {abi::parallel, address(runInParallel)},
      {abi::issueTicket, address(issueTicket)},
      {abi::isFreed, address(+[](void *allocated) -> int64_t {
         return current && !current->resolve(allocated);
       })},
      {abi::firstByte, address(+[](int64_t rank, Descriptor descriptor, int64_t bytes) {
         return Footprint::ofDescriptor(rank, descriptor, bytes).span().first;
       })},
      {abi::endByte, address(+[](int64_t rank, Descriptor descriptor, int64_t bytes) {
         return Footprint::ofDescriptor(rank, descriptor, bytes).span().second;
       })},
      {abi::isDense, address(hasIdentityLayout)},
      {abi::overlap,
       address(+[](int64_t rank, Descriptor descriptor, int64_t bytes, int64_t otherRank,
                   Descriptor other, int64_t otherBytes) -> int64_t {
         try {
           return Footprint::ofDescriptor(rank, descriptor, bytes)
               .overlaps(Footprint::ofDescriptor(otherRank, other, otherBytes));
         } catch (const std::bad_alloc &) {
           return true;
         }
       })}};
  for (auto [name, function] : symbols)
    if (name == symbol)
      return function;
  return nullptr;
}

Call::~Call() {
  if (team)
    team->dismiss();
  for (void *buffer : buffers)
    std::free(buffer);
}

Call::Outcome Call::run(llvm::function_ref<void()> code, size_t frameBytes) {
  this->frameBytes = frameBytes;
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  limits.stackEnd = usableStackEnd(here) + frameBytes;
  if (here < limits.stackEnd)
    return Outcome::StackOverflow;
  // A signal handler or an external function may make a call of its own.
  llvm::SaveAndRestore entered(current, this);
  if (setjmp(resume) == 0)
    code();
  return outcome;
}

void *Call::resolve(void *allocated) const {
  auto ticket = reinterpret_cast<intptr_t>(allocated);
  return ticket < 0 ? tickets.lookup(ticket) : allocated;
}

void Call::leave(Outcome outcome, int64_t a, int64_t b, int64_t c) {
  if (!current)
    std::abort();
  current->outcome = outcome;
  current->details = {a, b, c};
  std::longjmp(current->resume, 1);
}

void *Call::allocate(size_t alignment, size_t size) {
  void *buffer = nullptr;
  if (size > PTRDIFF_MAX ||
      posix_memalign(&buffer, std::max(alignment, sizeof(void *)), std::max<size_t>(size, 1)) != 0)
    leave(Outcome::OutOfMemory, size);
  preferHugePages(buffer, size);
  if (current)
    current->buffers.insert(buffer);
  return buffer;
}

void Call::deallocate(void *allocated) {
  if (!current || !allocated)
    return std::free(allocated);
  void *buffer = current->resolve(allocated);
  if (!current->buffers.erase(buffer))
    leave(Outcome::BadFree);
  current->tickets.erase(reinterpret_cast<intptr_t>(allocated));
  std::free(buffer);
}

void Call::runInParallel(Task task, void *state, int64_t count, int64_t work) {
  Call *call = current;
  if (work < 2 * Team::minWork || count < 2 || !call || call->threads < 2)
    return task(state, 0, count);
  try {
    if (!call->team)
      call->team = std::make_shared<Team>(call->threads);
  } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): one thread needs no team.
  }
  if (!call->team)
    return task(state, 0, count);
  if (Outcome outcome = call->team->share(*call, task, state, count, work);
      outcome != Outcome::Returned)
    leave(outcome, call->details[0], call->details[1], call->details[2]);
}

intptr_t Call::issueTicket(void *buffer) {
  if (!current)
    return reinterpret_cast<intptr_t>(buffer);
  current->tickets[--current->lastTicket] = buffer;
  return current->lastTicket;
}

} // namespace keel::jit
