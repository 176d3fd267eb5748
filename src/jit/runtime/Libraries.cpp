#include "jit/runtime/Libraries.h"

#include "compat/ProcessState.h"
#include "platform/SharedLibraries.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "llvm/IR/RuntimeLibcalls.h"

#include <dlfcn.h>

using llvm::StringRef;

namespace keel::jit {
namespace {

/// Null on failure, which dlerror() explains.
void *openLibrary(const std::string &path, llvm::ArrayRef<std::string> earlier) {
  if (void *library = dlopen(path.c_str(), RTLD_NOW))
    return library;
  // It may use the symbols of an earlier one without having been linked to it.
  if (!dlopen(path.c_str(), RTLD_LAZY))
    return nullptr;
  for (const std::string &other : earlier)
    makeSymbolsGlobal(other.c_str());
  return dlopen(path.c_str(), RTLD_LAZY);
}

/// What `library` only gets from another, such as malloc, a preloaded library may have replaced.
void *addressIn(void *library, const char *name) {
  void *address = dlsym(library, name), *own = nullptr, *definer = nullptr;
  if (!address)
    return nullptr;
  Dl_info info;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&own));
  dladdr1(address, &info, &definer, RTLD_DL_LINKMAP);
  void *global = definer == own ? nullptr : dlsym(RTLD_DEFAULT, name);
  return global ? global : address;
}

using Helpers = std::vector<std::pair<StringRef, void *>>;

Helpers helpersIn(void *library) {
  // RTLD_DEFAULT would also search what this library itself is linked to.
  void *process = dlopen(nullptr, RTLD_LAZY);
  Helpers helpers;
  for (llvm::RTLIB::LibcallImpl call : llvm::RTLIB::libcall_impls()) {
    StringRef name = llvm::RTLIB::RuntimeLibcallsInfo::getLibcallImplName(call);
    std::string terminated = name.str();
    if (void *address = dlsym(library, terminated.c_str());
        address && !dlsym(process, terminated.c_str()))
      helpers.emplace_back(name, address);
  }
  return helpers;
}

} // namespace

Libraries::Libraries(llvm::ArrayRef<std::string> paths) {
  auto load = [&](const std::string &path, llvm::ArrayRef<std::string> earlier) {
    void *library = openLibrary(path, earlier);
    if (!library)
      unloadable.emplace_back(dlerror());
    else if (dlsym(library, mlir::ExecutionEngine::kLibraryInitFnName))
      withInitializer.push_back(path);
    else
      handles.push_back(library);
  };
  for (auto [position, path] : llvm::enumerate(paths)) {
    if (StringRef hazard = hazardOfLoading(path); hazard.empty())
      load(path, paths.take_front(position));
    else
      unloadable.push_back((path + ": " + hazard).str());
  }
  numGiven = handles.size();
  load(bundledLibrary("libmlir_c_runner_utils.so"), {});
  load(bundledLibrary("libmlir_runner_utils.so"), {});
}

void *Libraries::find(const std::string &name, Among among) const {
  for (void *library : llvm::ArrayRef(handles)
                           .take_front(among == Among::Given ? numGiven : handles.size())
                           .drop_front(among == Among::Bundled ? numGiven : 0))
    if (void *address = addressIn(library, name.c_str()))
      return address;
  return nullptr;
}

void Libraries::forEachHelper(llvm::function_ref<void(StringRef, void *)> visit) const {
  // The search takes milliseconds. With a cache for each thread, there is no lock to fork under.
  thread_local llvm::DenseMap<void *, Helpers> cache;
  for (void *library : handles) {
    auto [entry, isNew] = cache.try_emplace(library);
    if (isNew)
      entry->second = helpersIn(library);
    for (auto [name, address] : entry->second)
      visit(name, address);
  }
}

} // namespace keel::jit
