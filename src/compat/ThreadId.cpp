// LLVM asks the kernel for the thread's number each time that a pass runs on an op. The linker
// sends it here, where the answer is kept.

#include <cstdint>

#include <pthread.h>

namespace keel {
namespace {

thread_local uint64_t known = 0;

// The child of a fork() has a new number.
[[maybe_unused]] const int forgetsInChild = pthread_atfork(nullptr, nullptr, [] { known = 0; });

} // namespace

uint64_t realThreadId() asm("__real__ZN4llvm12get_threadidEv");
uint64_t threadId() asm("__wrap__ZN4llvm12get_threadidEv");

uint64_t threadId() { return known ? known : known = realThreadId(); }

} // namespace keel
