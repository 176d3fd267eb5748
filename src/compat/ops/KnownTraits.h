// Which traits an op class has, among those that it has been asked about. MLIR goes through all of
// the class's own for each question, which takes a tenth of a pass.

#pragma once

#include "mlir/Support/TypeID.h"

#include <array>
#include <atomic>

namespace keel {

/// Any thread may use it.
class KnownTraits {
public:
  template <typename Ask>
  bool has(mlir::TypeID trait, Ask ask) {
    auto key = reinterpret_cast<uintptr_t>(trait.getAsOpaquePointer());
    size_t first = key * 0x9e3779b97f4a7c15 >> 59;
    for (size_t probe = 0; probe < 4; ++probe) {
      std::atomic<uintptr_t> &slot = answers[(first + probe) % answers.size()];
      uintptr_t answer = slot.load(std::memory_order_relaxed);
      if (LLVM_UNLIKELY(!answer))
        slot.store(answer = key | ask(), std::memory_order_relaxed);
      if (LLVM_LIKELY((answer & ~uintptr_t(1)) == key))
        return answer & 1;
    }
    return ask();
  }

private:
  /// A TypeID, which is aligned, with the answer in its lowest bit.
  std::array<std::atomic<uintptr_t>, 32> answers{};
};

} // namespace keel
