#include "compat/bytecode/Resources.h"

using namespace mlir;

namespace keel::bytecode {
namespace {

class StoredResource final : public AsmParsedResourceEntry {
public:
  StoredResource(File &file, const File::Resource &resource, StringRef key, Location location)
      : file(file), resource(resource), key(key), location(location) {}

  StringRef getKey() const override { return key; }
  InFlightDiagnostic emitError() const override { return mlir::emitError(location); }
  AsmResourceEntryKind getKind() const override { return resource.kind; }

  FailureOr<bool> parseAsBool() const override {
    Bytes bytes = open(AsmResourceEntryKind::Bool);
    bool value = bytes.byte();
    if (!close(bytes))
      return failure();
    return value;
  }

  FailureOr<std::string> parseAsString() const override {
    Bytes bytes = open(AsmResourceEntryKind::String);
    StringRef value = bytes.lookUp(file.strings, bytes.number(), "string");
    if (!close(bytes))
      return failure();
    return value.str();
  }

  FailureOr<AsmResourceBlob> parseAsBlob(BlobAllocatorFn allocate) const override {
    Bytes bytes = open(AsmResourceEntryKind::Blob);
    uint64_t alignment = bytes.number(), size = bytes.number();
    bytes.skipPadding(alignment, file.contents.begin());
    StringRef data = bytes.take(size).rest();
    if (!close(bytes))
      return failure();
    AsmResourceBlob blob = allocate(size, alignment);
    llvm::copy(data, blob.getMutableData().begin());
    return blob;
  }

private:
  Bytes open(AsmResourceEntryKind expected) const {
    Bytes bytes = file.read(resource.data);
    if (resource.kind != expected)
      bytes.fail("a resource is of the wrong kind");
    return bytes;
  }

  static bool close(Bytes &bytes) {
    bytes.expectEnd("a resource");
    return !bytes.isDamaged();
  }

  File &file;
  const File::Resource &resource;
  /// Differs from the stored key if the context already had a resource of that name.
  StringRef key;
  Location location;
};

} // namespace

FailureOr<std::vector<AsmDialectResourceHandle>> loadResources(File &file, Location location) {
  for (StringRef group : file.externalResourceGroups)
    emitWarning(location) << "ignoring unknown external resources for '" << group << "'";

  std::vector<AsmDialectResourceHandle> handles;
  for (const File::Resource &resource : file.resources) {
    Dialect *dialect = location.getContext()->getOrLoadDialect(resource.dialect);
    auto *owner = dyn_cast_if_present<OpAsmDialectInterface>(dialect);
    FailureOr<AsmDialectResourceHandle> handle;
    if (owner)
      handle = owner->declareResource(resource.key);
    if (failed(handle))
      return emitError(location) << "unknown resource '" << resource.key << "' of the dialect '"
                                 << resource.dialect << "'";
    handles.push_back(*handle);
    std::string key = owner->getResourceKey(*handle);
    StoredResource stored(file, resource, key, location);
    // A resource may be declared and have no data.
    if (!resource.data.empty() && failed(owner->parseResource(stored)))
      return failure();
  }
  return handles;
}

} // namespace keel::bytecode
