#include "jit/runtime/Imports.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"

#include <dlfcn.h>

using llvm::StringRef;

namespace keel::jit {
namespace {

/// cffi closes a library when its last Python object goes, whoever has a pointer into it.
void keepLoaded(void *address) {
  if (Dl_info library; dladdr(address, &library))
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

} // namespace

Imports::Imports(llvm::StringMap<void *> symbols, std::vector<std::string> paths)
    : symbols(std::move(symbols)), paths(std::move(paths)), libraries(this->paths) {
  for (const auto &symbol : this->symbols)
    keepLoaded(symbol.second);
  for (const std::string &path : libraries.selfRegistering()) {
    using mlir::ExecutionEngine;
    void *initialize = dlsym(dlopen(path.c_str(), RTLD_LAZY), ExecutionEngine::kLibraryInitFnName);
    reinterpret_cast<ExecutionEngine::LibraryInitFn>(initialize)(registered);
  }
}

StringRef Imports::declaredName(StringRef symbol) {
  symbol.consume_front("_mlir_ciface_");
  return symbol;
}

void *Imports::findInSymbols(StringRef symbol) const {
  void *address = symbols.lookup(symbol);
  return address ? address : symbols.lookup(declaredName(symbol));
}

void *Imports::findGiven(StringRef symbol) const {
  if (void *address = findInSymbols(symbol))
    return address;
  void *address = registered.lookup(symbol);
  return address ? address : libraries.find(symbol.str(), Libraries::Among::Given);
}

void *Imports::findElsewhere(StringRef symbol) const {
  // RTLD_DEFAULT would also search what this library itself is linked to.
  static void *process = dlopen(nullptr, RTLD_LAZY);
  void *address = libraries.find(symbol.str(), Libraries::Among::Bundled);
  return address ? address : dlsym(process, symbol.str().c_str());
}

bool Imports::supplies(StringRef symbol) const {
  void *address = findGiven(symbol);
  return address && (findInSymbols(symbol) || address != findElsewhere(symbol));
}

} // namespace keel::jit
