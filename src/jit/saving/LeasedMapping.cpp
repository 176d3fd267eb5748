#include "jit/saving/LeasedMapping.h"

#include "llvm/ADT/SmallPtrSet.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <future>
#include <sys/mman.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace keel::jit {
namespace {

/// It is sent to the watcher alone, needs no handler, and would do no harm elsewhere.
constexpr int wakeUp = SIGURG;

class Mapping;

struct Registry {
  /// A child of fork() has neither watchers nor leases, so the mappings become copies before it.
  Registry();
  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  llvm::SmallPtrSet<Mapping *, 4> mappings;
};

class Mapping final : public llvm::MemoryBuffer {
public:
  enum class Order { Watch, Copy, Quit };

  Mapping() = default;
  ~Mapping() override {
    std::lock_guard lock(Registry::get().mutex);
    Registry::get().mappings.erase(this);
    dismissWatcher(Order::Quit);
    for (void *region : {start, spare})
      if (region != MAP_FAILED)
        munmap(region, size);
  }
  BufferKind getBufferKind() const override { return MemoryBuffer_MMap; }

  bool open(const std::string &path) {
    std::lock_guard lock(Registry::get().mutex);
    Registry::get().mappings.insert(this);
    std::promise<bool> report;
    std::future<bool> isMapped = report.get_future();
    try {
      watcher = std::thread(&Mapping::watch, this, path, std::move(report));
    } catch (const std::system_error &) {
      return false;
    }
    return isMapped.get();
  }

  void dismissWatcher(Order last) {
    if (!watcher.joinable())
      return;
    order = last;
    pthread_kill(watcher.native_handle(), wakeUp);
    watcher.join();
  }

private:
  void watch(const std::string &path, std::promise<bool> report) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    sigemptyset(&signals);
    sigaddset(&signals, wakeUp);

    int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    bool isMapped = takeLease(file) && map(file);
    report.set_value(isMapped);
    while (isMapped && order == Order::Watch && fcntl(file, F_GETLEASE) == F_RDLCK)
      sigwaitinfo(&signals, nullptr);
    if (isMapped && order != Order::Quit) {
      std::memcpy(spare, start, size);
      mremap(std::exchange(spare, MAP_FAILED), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    }
    fcntl(file, F_SETLEASE, F_UNLCK);
    close(file);
  }

  static bool takeLease(int file) {
    f_owner_ex thisThread{F_OWNER_TID, gettid()};
    return fcntl(file, F_SETSIG, wakeUp) == 0 && fcntl(file, F_SETOWN_EX, &thisThread) == 0 &&
           fcntl(file, F_SETLEASE, F_RDLCK) == 0;
  }

  bool map(int file) {
    struct stat status;
    if (fstat(file, &status) != 0)
      return false;
    size = status.st_size;
    start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    spare = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || spare == MAP_FAILED)
      return false;
    const char *bytes = static_cast<const char *>(start);
    init(bytes, bytes + size, /*RequiresNullTerminator=*/false);
    return true;
  }

  void *start = MAP_FAILED;
  /// For the copy, which could report no failure. It takes no memory until then.
  void *spare = MAP_FAILED;
  size_t size = 0;
  std::atomic<Order> order = Order::Watch;
  std::thread watcher;
};

Registry::Registry() {
  auto copyAll = [] {
    get().mutex.lock();
    for (Mapping *mapping : get().mappings)
      mapping->dismissWatcher(Mapping::Order::Copy);
  };
  auto unlock = [] { get().mutex.unlock(); };
  pthread_atfork(copyAll, unlock, unlock);
}

} // namespace

std::unique_ptr<llvm::MemoryBuffer> mapUnderLease(const std::string &path) {
  auto mapping = std::make_unique<Mapping>();
  if (!mapping->open(path))
    return nullptr;
  return mapping;
}

} // namespace keel::jit
