#include "compat/Uniquer.h"

#include "platform/CrashGuard.h"

#include "mlir/Support/StorageUniquer.h"

#include <atomic>

using namespace mlir;

namespace keel {
namespace {

using Storage = StorageUniquer::BaseStorage;
using Allocator = StorageUniquer::StorageAllocator;

std::atomic<uint64_t> mutations = 0;

/// The uniquer enters a key in its table, under a lock, before it builds the storage. If that
/// fails, this takes its place: all zeroes equal no key that has parts, and need no destructor.
alignas(std::max_align_t) char failedStorage[1024];

} // namespace

uint64_t countStorageMutations() { return mutations.load(std::memory_order_relaxed); }

#define KEEL_GET_STORAGE                                                                           \
  "_ZN4mlir14StorageUniquer28getParametricStorageTypeImplENS_6TypeIDEjN4llvm12function_"           \
  "refIFbPKNS0_11BaseStorageEEEENS3_IFPS4_RNS0_16StorageAllocatorEEEE"
#define KEEL_MUTATE_STORAGE                                                                        \
  "_ZN4mlir14StorageUniquer10mutateImplENS_6TypeIDEPNS0_11BaseStorageEN4llvm12function_"           \
  "refIFNS4_13LogicalResultERNS0_16StorageAllocatorEEEE"

using GetStorage = Storage *(StorageUniquer *, TypeID, unsigned,
                             function_ref<bool(const Storage *)>,
                             function_ref<Storage *(Allocator &)>);
GetStorage realGetStorage asm("__real_" KEEL_GET_STORAGE);
GetStorage getStorage asm("__wrap_" KEEL_GET_STORAGE);

using MutateStorage = LogicalResult(StorageUniquer *, TypeID, Storage *,
                                    function_ref<LogicalResult(Allocator &)>);
MutateStorage realMutateStorage asm("__real_" KEEL_MUTATE_STORAGE);
MutateStorage mutateStorage asm("__wrap_" KEEL_MUTATE_STORAGE);

Storage *getStorage(StorageUniquer *uniquer, TypeID id, unsigned hash,
                    function_ref<bool(const Storage *)> isEqual,
                    function_ref<Storage *(Allocator &)> construct) {
  std::optional<Fault> fault;
  Storage *found = realGetStorage(uniquer, id, hash, isEqual, [&](Allocator &allocator) {
    auto *storage = reinterpret_cast<Storage *>(failedStorage);
    if (isGuarded()) {
      fault = catchFault([&] { storage = construct(allocator); });
      return storage;
    }
    try {
      return construct(allocator);
    } catch (const std::bad_alloc &) {
      return storage;
    }
  });
  if (LLVM_LIKELY(found != reinterpret_cast<Storage *>(failedStorage)))
    return found;
  if (fault && fault->kind != Fault::Kind::OutOfMemory)
    raiseFault(std::move(*fault));
  throwOutOfMemory();
}

LogicalResult mutateStorage(StorageUniquer *uniquer, TypeID id, Storage *storage,
                            function_ref<LogicalResult(Allocator &)> mutate) {
  mutations.fetch_add(1, std::memory_order_relaxed);
  return realMutateStorage(uniquer, id, storage, mutate);
}

} // namespace keel
