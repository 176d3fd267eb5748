#include "compat/bytecode/Read.h"

#include "compat/bytecode/Entries.h"
#include "compat/bytecode/Ops.h"
#include "compat/bytecode/Resources.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;

namespace keel::bytecode {
namespace {

FailureOr<Entries> loadResourcesAndEntries(File &file, Location location, const Limits &limits) {
  if (file.damage)
    return failure();
  auto resources = loadResources(file, location);
  if (failed(resources))
    return failure();
  return loadEntries(file, *resources, location, limits);
}

LogicalResult readOps(File &file, Block &block, Location location, const Limits &limits) {
  checkOps(file, limits.regionDepth);
  FailureOr<Entries> entries = loadResourcesAndEntries(file, location, limits);
  if (failed(entries))
    return failure();

  auto supplyFrom = []<typename T>(const std::vector<T> &table) {
    return [&table](DialectBytecodeReader &reader, StringRef, T &entry) {
      uint64_t index = 0;
      LogicalResult result = reader.readVarInt(index);
      entry = table[index];
      return result;
    };
  };
  ParserConfig config(location.getContext(), /*verifyAfterParse=*/false);
  config.getBytecodeReaderConfig().attachAttributeCallback(supplyFrom(entries->attributes));
  config.getBytecodeReaderConfig().attachTypeCallback(supplyFrom(entries->types));

  auto source = dyn_cast<FileLineColLoc>(location);
  std::string contents = file.withIndicesForEntries();
  if (failed(readBytecodeFile({contents, source ? source.getFilename().getValue() : ""}, &block,
                              config)))
    return failure();
  // Printers count on an attribute that has a default being there, and no verifier looks.
  block.walk([](Operation *op) {
    if (op->getPropertiesStorageSize())
      op->getName().populateDefaultProperties(op->getPropertiesStorage());
  });
  return success();
}

LogicalResult reportDamage(const File &file, Location location, LogicalResult result) {
  if (!file.damage)
    return result;
  return emitError(location) << "the bytecode cannot be read at byte "
                             << file.damage.position - file.contents.data() << ": "
                             << file.damage.description;
}

} // namespace

LogicalResult read(StringRef contents, Block &block, Location location, const Limits &limits) {
  File file(contents);
  return reportDamage(file, location, readOps(file, block, location, limits));
}

LogicalResult readEntriesOnly(StringRef contents, Location location, const Limits &limits) {
  File file(contents);
  return reportDamage(file, location, loadResourcesAndEntries(file, location, limits));
}

} // namespace keel::bytecode
