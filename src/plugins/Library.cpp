#include "plugins/Library.h"

#include "platform/SharedLibraries.h"
#include "plugins/Stamp.h"
#include "python/Errors.h"

#include "llvm/Object/ELF.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstring>

#include <dlfcn.h>

using namespace llvm;

namespace keel::plugins {
namespace {

/// The contents of each section, by name. Fails on a file that was cut short, since the table of
/// sections comes last.
Expected<StringMap<StringRef>> sectionsOf(StringRef contents) {
  auto file = object::ELF64LEFile::create(contents);
  if (!file)
    return file.takeError();
  if (!file->getHeader().checkMagic())
    return createStringError("it is not a shared library");
  auto headers = file->sections();
  if (!headers)
    return headers.takeError();
  StringMap<StringRef> sections;
  for (const auto &header : *headers) {
    Expected<StringRef> name = file->getSectionName(header);
    if (!name)
      return name.takeError();
    sections[*name] = contents.substr(header.sh_offset, header.sh_size);
  }
  return sections;
}

template <size_t size>
StringRef textOf(const std::array<char, size> &field) {
  return StringRef(field.data(), size).split('\0').first.trim();
}

} // namespace

Library::Library(std::string file) : path(std::move(file)) {
  checkFile();
  // Plug-ins need the first by a name that the dynamic loader finds only once it is loaded.
  for (const std::string &each : {bundledLibrary("libkeel_plugins.so"), path})
    if (handle = dlopen(each.c_str(), RTLD_NOW | RTLD_LOCAL); !handle)
      refuse(dlerror());
}

void Library::checkFile() const {
  if (StringRef hazard = hazardOfLoading(path); !hazard.empty())
    refuse(hazard);
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    refuse(buffer.getError().message());
  auto sections = sectionsOf((*buffer)->getBuffer());
  if (!sections)
    refuse("the file is damaged or of another kind: " + toString(sections.takeError()));

  StringRef bytes = sections->lookup(KEEL_STAMP_SECTION);
  if (!bytes.empty()) {
    Stamp theirs{};
    std::memcpy(&theirs, bytes.data(), std::min(bytes.size(), sizeof theirs));
    auto compare = [&](auto field, StringRef how, StringRef here) {
      if (textOf(theirs.*field) != textOf(stamp.*field))
        refuse(formatv("it was built {0} '{1}', and {2} '{3}'; build it again against this Keel, "
                       "with Clang 22",
                       how, textOf(theirs.*field), here, textOf(stamp.*field)));
    };
    compare(&Stamp::keel, "for Keel", "this is");
    compare(&Stamp::llvm, "for LLVM", "Keel holds");
    compare(&Stamp::spelling, "by a compiler that spells a TypeID", "MLIR's spells it");
    compare(&Stamp::macros, "with the macros", "MLIR with");
  }
  // One for mlir-opt would look for MLIR in whichever library of the process has it.
  if (bytes.empty() || !sections->contains(".keel_constructors"))
    refuse("it was not linked for Keel; build it with keel_add_plugin()");
}

ArrayRef<void (*)()> Library::constructors() const {
  return {find<void (*)()>("keelConstructors"), find<void (*)()>("keelConstructorsEnd")};
}

void *Library::address(const Twine &name) const { return dlsym(handle, name.str().c_str()); }

void Library::refuse(const Twine &reason) const {
  throw Error(PyExc_ImportError, (refusal() + ": " + reason).str());
}

} // namespace keel::plugins
