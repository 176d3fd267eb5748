#include "jit/schedule/Target.h"

#include "jit/lowering/Checker.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

namespace keel::jit {

const Target &Target::host() {
  static const Target target = [] {
    llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
    return with([&](llvm::StringRef feature) { return features.lookup(feature); });
  }();
  return target;
}

Target Target::with(llvm::function_ref<bool(llvm::StringRef)> has) {
  int64_t blockBytes = std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE) / 2, 1 << 17, 1 << 19);
  if (!llvm::Triple(llvm::sys::getProcessTriple()).isX86())
    return {128, 32, blockBytes, ""};
  if (has("avx512bw"))
    return {512, 32, blockBytes, "llvm.x86.avx512.pmaddw.d.512"};
  if (has("avx"))
    return {256, 16, blockBytes, has("avx2") ? "llvm.x86.avx2.pmadd.wd" : ""};
  return {128, 16, blockBytes, "llvm.x86.sse2.pmadd.wd"};
}

int64_t Target::lanesOf(mlir::Type element) const {
  return std::max<int64_t>(1, vectorBits / (8 * bytesOf(element)));
}

} // namespace keel::jit
