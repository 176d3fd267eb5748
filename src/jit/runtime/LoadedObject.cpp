#include "jit/runtime/LoadedObject.h"

#include "jit/runtime/Engine.h"

#include "llvm/ExecutionEngine/JITEventListener.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/Object/ObjectFile.h"

using namespace llvm;

namespace keel::jit {
namespace {

/// Knows every answer before the linker asks, since that cannot take a refusal.
class Resolver final : public JITSymbolResolver {
public:
  Error resolveAll(const object::ObjectFile &file, LoadedObject::Resolve resolve) {
    SmallVector<StringRef> missing;
    for (const object::SymbolRef &symbol : file.symbols()) {
      uint32_t flags = cantFail(symbol.getFlags());
      StringRef name = cantFail(symbol.getName());
      if (!(flags & object::SymbolRef::SF_Undefined) || name == "_GLOBAL_OFFSET_TABLE_")
        continue;
      void *address = addresses[name] = resolve(name);
      if (!address && !(flags & object::SymbolRef::SF_Weak))
        missing.push_back(name);
    }
    return missing.empty() ? Error::success() : MissingSymbols::of(missing);
  }

  void lookup(const LookupSet &names, OnResolvedFunction onResolved) override {
    LookupResult result;
    for (StringRef name : names)
      result[name] = JITEvaluatedSymbol::fromPointer(addresses.lookup(name));
    onResolved(std::move(result));
  }
  Expected<LookupSet> getResponsibilitySet(const LookupSet &names) override { return names; }
  bool allowsZeroSymbols() override { return true; }

private:
  StringMap<void *> addresses;
};

/// Keeps an object in one piece, since its code reaches its data by offsets of 32 bits.
class ContiguousMemory final : public SectionMemoryManager {
public:
  ContiguousMemory() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  /// The linker counts the 6 bytes of each stub that leads to another library, but forgets the 8 of
  /// the address that the stub reads.
  void reserveAllocationSpace(uintptr_t code, Align codeAlignment, uintptr_t constants,
                              Align constantsAlignment, uintptr_t data,
                              Align dataAlignment) override {
    SectionMemoryManager::reserveAllocationSpace(code, codeAlignment, constants, constantsAlignment,
                                                 data + 2 * code, dataAlignment);
  }
};

JITEventListener &debugger() { return *JITEventListener::createGDBRegistrationListener(); }

} // namespace

LoadedObject::LoadedObject() : memory(std::make_unique<ContiguousMemory>()) {}

LoadedObject::~LoadedObject() {
  debugger().notifyFreeingObject(reinterpret_cast<uintptr_t>(this));
  memory->deregisterEHFrames();
}

Expected<std::unique_ptr<LoadedObject>> LoadedObject::load(MemoryBufferRef file, Resolve resolve) {
  auto object = object::ObjectFile::createObjectFile(file);
  if (!object)
    return object.takeError();
  Resolver resolver;
  if (Error error = resolver.resolveAll(**object, resolve))
    return error;

  auto loaded = std::make_unique<LoadedObject>();
  RuntimeDyld linker(*loaded->memory, resolver);
  auto sections = linker.loadObject(**object);
  if (!linker.hasError()) {
    linker.resolveRelocations();
    linker.registerEHFrames();
  }
  std::string failure = linker.getErrorString().str();
  if (linker.hasError() || loaded->memory->finalizeMemory(&failure))
    return createStringError("the code cannot be loaded: " + failure);
  for (const auto &[name, symbol] : linker.getSymbolTable())
    loaded->defined[name] = jitTargetAddressToPointer<void *>(symbol.getAddress());
  debugger().notifyObjectLoaded(reinterpret_cast<uintptr_t>(loaded.get()), **object, *sections);
  return loaded;
}

} // namespace keel::jit
