// The two functions that LLVM's archives and our code would otherwise take from a system newer than
// manylinux_2_34. Each binary that we link has a copy, which the version scripts keep local.

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <random>

#include <pthread.h>

// New in glibc 2.36. LLVM names its temporary files with it.
extern "C" uint32_t arc4random() noexcept { return std::random_device()(); }

// libstdc++ 12 gave this function a new symbol version, GLIBCXX_3.4.30.
void std::condition_variable::wait(std::unique_lock<std::mutex> &lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}
