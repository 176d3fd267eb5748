// MLIR sorts the loaded dialects by name for each printer, parser and folder that it makes, which
// is most of the cost of printing one attribute. The linker sends it here, where the order is kept.

#include "mlir/IR/Dialect.h"

using namespace mlir;

namespace keel {

#define KEEL_LOADED_DIALECTS "_ZN4mlir11MLIRContext17getLoadedDialectsEv"
std::vector<Dialect *> realLoadedDialects(MLIRContext *) asm("__real_" KEEL_LOADED_DIALECTS);
std::vector<Dialect *> loadedDialects(MLIRContext *) asm("__wrap_" KEEL_LOADED_DIALECTS);

std::vector<Dialect *> loadedDialects(MLIRContext *context) {
  // Names, since they outlive a context. The hash covers the number of its dialects.
  thread_local struct {
    std::optional<size_t> hash;
    std::vector<std::string> names;
  } last;
  size_t hash = context->getRegistryHash();
  if (last.hash == hash) {
    std::vector<Dialect *> dialects(last.names.size());
    llvm::transform(last.names, dialects.begin(),
                    [&](StringRef name) { return context->getLoadedDialect(name); });
    if (!llvm::is_contained(dialects, nullptr))
      return dialects;
  }
  std::vector<Dialect *> dialects = realLoadedDialects(context);
  last.hash.reset();
  last.names.resize(dialects.size());
  for (auto [name, dialect] : llvm::zip_equal(last.names, dialects))
    name = dialect->getNamespace();
  last.hash = hash;
  return dialects;
}

} // namespace keel
